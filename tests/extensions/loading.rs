//! Which extensions are loaded, and how the host reads them.

use crate::site::*;

fn marker(name: &str) -> String {
    format!(r#"import fs from "node:fs"; fs.appendFileSync("imported", "{name} "); export default () => {{}}"#)
}

/// As the later versions of Node do.
fn only_strip(rig: &mut Rig) {
    let only_strips = r#"const module_ = require("node:module"), real = module_.stripTypeScriptTypes;
        module_.stripTypeScriptTypes = (code, options) => real(code, options?.mode ? { mode: "gone" } : options);"#;
    rig.env("NODE_OPTIONS", format!("--require {}", rig.put("only-strips.cjs", only_strips).display()));
}

#[test]
fn what_is_withheld_is_never_imported() {
    let mut rig = rig();
    rig.put_own("extensions/own.ts", marker("own"));
    rig.put_own("extensions/folder/index.js", marker("folder"));
    rig.put_own("extensions/package/package.json", r#"{"pi": {"extensions": ["./src"]}}"#);
    rig.put_own("extensions/package/src/entry.ts", marker("package"));
    rig.put_own("extensions/off.ts", marker("off"));
    rig.put_own("listed.mjs", marker("listed"));
    rig.put(".pi/extensions/project.ts", marker("project"));
    rig.put_own("bundle/extensions/bundled.ts", marker("bundled"));
    rig.put("given.ts", marker("given"));
    rig.settings(json!({"extensions": ["listed.mjs", "!off.ts", "-builtin:mcp"], "packages": ["./bundle"]}));
    let imported = |rig: &Rig, flags: &[&str]| {
        rig.put("imported", "");
        rig.prompts(&[flags, &["go"]].concat());
        rig.text("imported")
    };
    assert_eq!(imported(&rig, &[]), "listed folder own package bundled ");
    assert_eq!(imported(&rig, &["--approve", "-e", "given.ts"]), "given project listed folder own package bundled ");
    assert_eq!(imported(&rig, &["-ne", "-e", "given.ts"]), "given ");
    let only_own = r#"{"resources": {"extensions": {"allow": ["own"]}}}"#;
    assert_eq!(imported(&rig, &["--resource-profile-json", only_own, "-e", "given.ts"]), "own ");
    assert_fails(&rig.run(&["-e", "absent.ts", "-p", "go"]), 2, &["absent.ts"]);

    rig.script("no-node", "touch started");
    rig.env("PI_NODE", rig.home.join("programs/no-node"));
    assert_eq!(imported(&rig, &["--resource-profile-json", "{}"]), "");
    rig.env("PI_SESSION_ROLE", "worker");
    assert_eq!(imported(&rig, &["-e", "given.ts"]), "");
    assert!(!rig.has("started"));
}

#[test]
fn a_package_may_hold_every_kind_of_extension() {
    let rig = rig();
    rig.put_own("declared/package.json", r#"{"pi": {"extensions": ["./dist/main.mjs"]}}"#);
    rig.put_own("declared/dist/main.mjs", marker("declared"));
    rig.put_own("usual/extensions/shapes.d.ts", "export interface Shape {}");
    let program = r#"read line; touch ~/greeted; echo '{"id": 1, "result": {}}'; cat >/dev/null"#;
    rig.put_own("usual/extensions/program/extension.json", json!({"command": ["sh", "-c", program]}).to_string());
    // Longer than any timer of Node's.
    rig.settings(json!({"packages": ["./declared", "./usual"], "extensionTimeoutSeconds": 99_999_999}));
    let told = rig.prompts(&["go"]).err;
    assert!(!told.contains("not loaded"), "{told}");
    assert!(rig.text("imported") == "declared " && rig.home.join("greeted").exists());
}

#[test]
fn typescript_is_read_as_upstream_reads_it() {
    let mut rig = rig();
    only_strip(&mut rig);
    let source = r#"import { ExtensionAPI, AnyNewName, defineTool } from "@mariozechner/pi-coding-agent";
        import { Type } from "@sinclair/typebox";
        import { Shape, word } from "./parts.js";
        import { other } from "./more";
        import data from "./data.json";
        enum Size { Small = 2, /* next */ Large, Named = "a,b" }
        class Mine extends Error { constructor(private readonly size: Size, public label = Size[size]) { super(")"); } }
        class Other extends AnyNewName {}
        export default (pi: ExtensionAPI) => {
            console.log("noise"); process.stdout.write("more noise"); process.stdin.on("data", () => {});
            require("node:fs").writeSync(1, '{"id": 1}\n');
            const shape: Shape = { text: [word, other, data.word, new Mine(Size.Large).label, Size.Named, require("node:path").basename(__dirname)].join() };
            pi.registerTool(defineTool({ name: "t", description: "d",
                parameters: Type.Object({ a: Type.String(), b: Type.Optional(Type.Array(Type.Integer())) }),
                execute: async () => ({ content: [{ type: "text", ...shape }] }) }));
        }"#;
    rig.put_own("extensions/node/index.ts", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    rig.put_own("extensions/node/parts.ts", "export interface Shape { text: string }\nexport const word = 'one';");
    rig.put_own("extensions/node/more/index.ts", "export const other: string = 'two';");
    rig.put_own("extensions/node/data.json", r#"{"word": "three"}"#);
    rig.put_own(
        "extensions/old.cjs",
        "module.exports = (pi) => pi.on('tool_call', (call) => ({ block: call.toolName === 'bash' }));",
    );
    let results = rig.results(&["--tools", "t,bash"], [Reply::call("t", json!({"a": ""})), bash("true")]);
    assert_eq!(results, ["one,two,three,Large,a,b,node", "Blocked: no reason was given"]);
    let schema = json!({"type": "object", "required": ["a"], "properties": {
        "a": {"type": "string"}, "b": {"type": "array", "items": {"type": "integer"}}}});
    assert_eq!(rig.server.last().body["tools"][1]["function"]["parameters"], schema);
}

#[test]
fn what_only_a_compiler_or_a_bundler_would_take_loads_too() {
    let mut rig = rig();
    let own = |path: &str, source: &str| rig.put_own(&format!("extensions/{path}"), source);
    let typed = r#"import { Absent } from "only-types"; import Plain, { Shape, one } from "./barrel";
        import { two } from "hidden"; import { Type } from "typebox"; import path = require("node:path");
        namespace Space { export const three = 3; }
        enum Link { Home = "http://a", /* it's */ Far = Math.max(1, 4) }
        // A Shape is only a type.
        export default (pi: Absent) => pi.on("session_start", (_: Shape, ctx: Plain) =>
            ctx.ui.notify([one, two, Space.three, Link.Far, Type.own, path.sep].join(" ")));"#;
    own("typed/index.ts", typed);
    own("typed/barrel.ts", "export { Shape, one } from './parts';\nexport default interface Plain {}");
    own("typed/parts.ts", "export interface Shape {}\nexport const one = 1;");
    own("typed/node_modules/hidden/index.js", "Object.assign(module.exports, { two: 2 });");
    own("typed/node_modules/typebox/index.js", "exports.Type = { own: 'installed' };");
    let telling = |what: &str| format!("(pi) => pi.on('session_start', (_, ctx) => ctx.ui.notify({what}))");
    own("loose/package.json", r#"{"type": "commonjs"}"#);
    own("loose/index.js", &format!("export default {}", telling("require('dep')")));
    own("loose/node_modules/dep/index.js", "module.exports = 'its own';");
    rig.put("node_modules/dep/index.js", "module.exports = 'planted';");
    own("old.ts", &format!("module.exports = {}", telling("require('typebox').Type.Boolean().type as string")));
    for _ in 0..2 {
        let told = rig.prompts(&["go"]).err;
        assert_holds(&told, &["1 2 3 4 installed /", "its own", "boolean"]);
        assert!(!told.contains("not loaded"), "{told}");
        only_strip(&mut rig);
    }
}

#[test]
fn a_node_that_is_too_old_or_missing_is_named() {
    let mut rig = rig();
    rig.extend("any", "");
    let aged = rig.put("aged.cjs", "delete require('node:module').registerHooks");
    rig.env("NODE_OPTIONS", format!("--require {}", aged.display()));
    assert_holds(&rig.prompts(&["go"]).err, &["any.ts was not loaded", "needs Node 22.15 or later", "PI_NODE"]);
    rig.env("PI_NODE", "");
    rig.env("PATH", rig.repo.clone());
    std::os::unix::fs::symlink(checkout("target/upstream/node"), rig.repo.join("node")).unwrap();
    assert_holds(&rig.prompts(&["go"]).err, &["there is no `node` on PATH"]);
}

#[test]
fn the_first_frame_does_not_wait_for_extensions() {
    let rig = rig();
    rig.extend(
        "slow",
        r#"while (!fs.existsSync("go")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);"#,
    );
    let mut screen = rig.screen(&[], 80, 24);
    screen.shows("? for keys");
    rig.put("go", "");
    screen.shows("ctx ");
}
