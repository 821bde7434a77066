//! Fetching pages from servers on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use ai::Transport;
use pirs_coding_agent::web::{Fetched, get};
use reqwest::Url;

/// Answers one request, and returns its head.
fn serve(head: &str, body: &[u8]) -> (Url, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/docs/page", listener.local_addr().unwrap()).parse().unwrap();
    let response = [format!("HTTP/1.1 {head}\r\n\r\n").as_bytes(), body].concat();
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let request = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        // The client hangs up on what it will not read.
        stream.write_all(&response).ok();
        request
    });
    (url, server)
}

async fn page(content_type: &str, body: impl AsRef<[u8]>) -> Result<String, String> {
    let (url, _) = serve(&format!("200 OK\r\nContent-Type: {content_type}"), body.as_ref());
    match get(&Transport::default(), &url).await? {
        Fetched::Page(text) => Ok(text.replace(url.authority(), "host")),
        Fetched::Redirect(next) => panic!("redirected to {next}"),
    }
}

#[tokio::test]
async fn html_becomes_markdown_without_noise() {
    let html = "<style>p{}</style><script>x()</script><nav>Menu</nav><h1>Title</h1>\
        <p>See<a href='../b'> this </a>and <a href='data:,x'>that</a> <img alt=dot src='data:,x'> <img alt=map src=m.png>\
        <pre><code>a &lt; b</code></pre><table><tr><th>k<tr><td>v</table>";
    let markdown = "# Title\n\nSee [this](http://host/b) and that dot ![map](http://host/docs/m.png)\n\n\
        ```\na < b\n```\n\n| k |\n| - |\n| v |";
    assert_eq!(page("text/html", html).await.unwrap(), markdown);
}

#[tokio::test]
async fn text_passes_through_in_its_charset() {
    assert_eq!(page("application/ld+json", "{\"a\": \"<b>\"}").await.unwrap(), "{\"a\": \"<b>\"}");
    assert_eq!(page("application/xml", "<a>é</a>").await.unwrap(), "<a>é</a>");
    assert_eq!(page("Text/Plain; Charset=\"ISO-8859-1\"", b"caf\xe9").await.unwrap(), "café");
    assert_eq!(page("text/plain; charset=utf-8", b"\xff\xfeh\0i\0").await.unwrap(), "hi");
}

#[tokio::test]
async fn a_page_may_name_its_own_charset() {
    for meta in ["<meta charset=latin1>", "<META http-equiv=Content-Type content='text/html; charset=windows-1252'/>"] {
        assert_eq!(page("text/html", [meta.as_bytes(), b"<p>caf\xe9"].concat()).await.unwrap(), "café");
        assert_eq!(page("text/html; charset=utf-8", format!("{meta}<p>café")).await.unwrap(), "café");
    }
}

#[tokio::test]
async fn a_redirect_is_returned_and_credentials_stay_home() {
    let (url, server) = serve("302 Found\r\nLocation: ../next", b"");
    let with_login = format!("http://me:secret@{}/docs/page", url.authority()).parse().unwrap();
    assert_eq!(get(&Transport::default(), &with_login).await, Ok(Fetched::Redirect(url.join("/next").unwrap())));
    assert!(!server.join().unwrap().to_lowercase().contains("authorization"));
}

#[tokio::test]
async fn failures_are_one_sentence() {
    for (head, error) in [
        ("404 Not Found", "The server answered 404 Not Found."),
        ("200 OK\r\nContent-Type: image/png", "The content is image/png, which is not text."),
        ("302 Found\r\nLocation: file:///x", "Only http and https URLs can be fetched, not file."),
    ] {
        assert_eq!(get(&Transport::default(), &serve(head, b"").0).await, Err(error.into()));
    }
}

#[tokio::test]
async fn a_page_is_cut_only_past_the_limit() {
    let full = "a".repeat(5 << 20);
    assert!(page("text/plain", &full).await.unwrap() == full);
    let cut = page("text/plain", full.repeat(2)).await.unwrap();
    assert_eq!(cut.strip_prefix(&full), Some("\n\n[The page was cut after 5 MiB.]"));
}

#[tokio::test]
async fn only_absurd_nesting_is_refused() {
    let never_closed = ["<div>", "<div/>", "<div/></x>", "<div/><b>x</b>", "<span><div></span>", "<rt><dd><li>x<div>"];
    for (tag, count) in never_closed.map(|tag| (tag, 250_000)).into_iter().chain([("<div>", 600)]) {
        let error = page("text/html", tag.repeat(count)).await.unwrap_err();
        assert_eq!(error, "The page nests its elements more than 512 deep.");
    }
    assert!(page("text/html", "<ul><li>".repeat(250) + "deep").await.unwrap().ends_with("deep"));
    assert_eq!(page("text/html", "<p><b>a</b><br>".repeat(5000)).await.unwrap().matches('a').count(), 5000);
    let closed = format!("<svg>{}</svg>{}end", "<path/>".repeat(5000), "<a id=x /><br/>".repeat(5000));
    assert!(page("text/html", closed).await.unwrap().ends_with("end"));
    for flat in
        ["<p><span id=x />line</p>", "<li><span id=x />line", "<!-- <div> -->line", "<script>'<b>'</script>line"]
    {
        assert!(page("text/html", flat.repeat(5000)).await.unwrap().ends_with("line"), "{flat}");
    }
}

#[tokio::test]
async fn a_page_that_html_would_multiply_is_refused() {
    let bold: String = (0..400).map(|id| format!("<b id={id}>")).collect();
    let attributes: String = (0..1000).map(|id| format!(" a{id}")).collect();
    let unclosed = [bold, format!("<b{attributes}>"), format!("<a href={}>", "x".repeat(10_000))];
    let pages = unclosed.map(|tags| format!("<p>{tags}{}", "<p>x".repeat(20_000)));
    for html in pages.into_iter().chain([(0..10_000).map(|id| format!("<body a{id}>")).collect()]) {
        assert_eq!(page("text/html", html).await.unwrap_err(), "The page leaves too many of its elements unclosed.");
    }
    let old_style = format!("<p><font face=Arial size=2>{}", "<body class=a><p>A line of text.".repeat(20));
    assert!(page("text/html", old_style).await.unwrap().ends_with("A line of text."));
}

#[tokio::test]
async fn links_start_from_the_base_that_a_page_names() {
    let html = "<base target=_top><base href=/v2/><a href=intro>Intro</a>";
    assert_eq!(page("text/html", html).await.unwrap(), "[Intro](http://host/v2/intro)");
    let html = "<base href=about:blank><a href=/intro>Intro</a>";
    assert_eq!(page("text/html", html).await.unwrap(), "[Intro](http://host/intro)");
}

#[tokio::test]
async fn one_wide_row_does_not_multiply_a_table() {
    let html = format!("<table><tr>{}{}", "<th>a".repeat(2000), "<tr><td>b".repeat(2000));
    assert!(page("text/html", &html).await.unwrap().len() < html.len());
}
