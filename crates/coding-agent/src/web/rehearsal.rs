//! Runs the HTML parser over a page without building a tree. The converter parses in one go and checks the depth
//! afterwards, which by then has taken time quadratic in it.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use html5ever::interface::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::{Attribute, ParseOpts, QualName, local_name, ns};

pub(super) const MAX_DEPTH: usize = 512;
/// Between two looks at the parser.
const STEP_BYTES: usize = 1024;
/// What the parser holds or makes for any page, such as the document and its head.
const IMPLIED_NODES: usize = 8;
/// The bytes of an attribute's value that take about as long to convert as a node.
const VALUE_BYTES_PER_NODE: usize = 16;

pub(super) fn too_deep() -> String {
    format!("The page nests its elements more than {MAX_DEPTH} deep.")
}

/// Passes if parsing the page in earnest will be quick.
pub(super) fn rehearse(html: &str, is_abandoned: impl Fn() -> bool) -> Result<(), String> {
    let made = Rc::new(Cell::new(0));
    let document = Node::unnamed(&made);
    let (mut parser, mut rest) = (html5ever::parse_document(Sink { document }, ParseOpts::default()), html);
    while !rest.is_empty() {
        let step;
        (step, rest) = rest.split_at(rest.floor_char_boundary(STEP_BYTES));
        parser.process(step.into());
        // With no tree, only the elements that are still open are alive.
        if Rc::strong_count(&made) > MAX_DEPTH + IMPLIED_NODES {
            return Err(too_deep());
        }
        // HTML opens an unclosed `<b>` anew in each later paragraph, with all its attributes.
        if made.get() > html.len() + IMPLIED_NODES {
            return Err("The page leaves too many of its elements unclosed.".into());
        }
        if is_abandoned() {
            return Err("The page took too long.".into());
        }
    }
    Ok(())
}

struct Node {
    name: QualName,
    holds_html: bool,
    /// How many it was given by repeats of its tag, as `<body>` can be.
    added_attributes: Cell<usize>,
    /// The number of nodes and attributes so far, shared by the nodes that are alive.
    made: Rc<Cell<usize>>,
}

impl Node {
    fn new(name: QualName, holds_html: bool, made: &Rc<Cell<usize>>) -> Rc<Self> {
        made.update(|count| count + 1);
        Rc::new(Self { name, holds_html, added_attributes: Cell::new(0), made: made.clone() })
    }

    fn unnamed(made: &Rc<Cell<usize>>) -> Rc<Self> {
        Self::new(QualName::new(None, ns!(), local_name!("")), false, made)
    }
}

struct Sink {
    document: Rc<Node>,
}

impl TreeSink for Sink {
    type Handle = Rc<Node>;
    type Output = ();
    type ElemName<'a> = &'a QualName;

    fn get_document(&self) -> Rc<Node> {
        self.document.clone()
    }

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> Rc<Node> {
        let weight: usize = attributes.iter().map(|each| 1 + each.value.len() / VALUE_BYTES_PER_NODE).sum();
        self.document.made.update(|count| count + weight);
        Node::new(name, flags.mathml_annotation_xml_integration_point, &self.document.made)
    }

    fn create_comment(&self, _: StrTendril) -> Rc<Node> {
        Node::unnamed(&self.document.made)
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Rc<Node> {
        Node::unnamed(&self.document.made)
    }

    fn get_template_contents(&self, template: &Rc<Node>) -> Rc<Node> {
        template.clone()
    }

    fn elem_name<'a>(&'a self, node: &'a Rc<Node>) -> &'a QualName {
        &node.name
    }

    fn is_mathml_annotation_xml_integration_point(&self, node: &Rc<Node>) -> bool {
        node.holds_html
    }

    fn same_node(&self, one: &Rc<Node>, other: &Rc<Node>) -> bool {
        Rc::ptr_eq(one, other)
    }

    /// The converter goes through all of the element's attributes each time.
    fn add_attrs_if_missing(&self, element: &Rc<Node>, attributes: Vec<Attribute>) {
        element.added_attributes.update(|count| count + attributes.len());
        element.made.update(|count| count + element.added_attributes.get());
    }

    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append(&self, _: &Rc<Node>, _: NodeOrText<Rc<Node>>) {}
    fn append_before_sibling(&self, _: &Rc<Node>, _: NodeOrText<Rc<Node>>) {}
    fn append_based_on_parent_node(&self, _: &Rc<Node>, _: &Rc<Node>, _: NodeOrText<Rc<Node>>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn remove_from_parent(&self, _: &Rc<Node>) {}
    fn reparent_children(&self, _: &Rc<Node>, _: &Rc<Node>) {}
}
