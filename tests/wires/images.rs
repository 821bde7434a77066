//! Images, and models that cannot or will not take them.

use image::RgbImage;
use serde_json::json;
use testkit::{Reply, Rig, Wire};

use crate::setup::{on_every_wire, rig};

/// Attaches an image, and has the model read it too. Later requests get `then`.
fn show_twice(rig: &Rig, then: impl IntoIterator<Item = Reply>) -> testkit::Run {
    RgbImage::new(8, 8).save(rig.repo.join("dot.png")).unwrap();
    rig.server.says([Reply::call("read", json!({"path": "dot.png"}))].into_iter().chain(then));
    rig.run(&["-p", "@dot.png", "look"])
}

fn image_counts(rig: &Rig) -> Vec<usize> {
    rig.server.requests().iter().map(|request| request.images()).collect()
}

#[test]
fn an_attachment_and_a_read_result_both_reach_the_model() {
    on_every_wire(|_, rig| {
        show_twice(&rig, [Reply::text("done")]).ok();
        assert_eq!(image_counts(&rig), [1, 2]);
    });
}

#[test]
fn an_older_gemini_gets_a_results_image_in_a_turn_of_its_own() {
    let rig = rig(Wire::Gemini);
    rig.configure(Wire::Gemini, json!({"id": "gemini-2.5-test", "input": ["text", "image"]}));
    show_twice(&rig, [Reply::text("done")]).ok();
    assert_eq!(rig.server.last().history()[3]["parts"][0]["inlineData"]["mimeType"], "image/png");
}

#[test]
fn a_text_only_model_is_told_what_it_cannot_see() {
    on_every_wire(|wire, rig| {
        rig.configure(wire, json!({}));
        show_twice(&rig, [Reply::text("done")]).ok();
        assert_eq!(image_counts(&rig), [0, 0]);
        let request = rig.server.last();
        for said in [request.user_texts(), request.results()] {
            assert!(said.concat().contains("does not take images"), "{said:?}");
        }
    });
}

#[test]
fn a_rejected_image_becomes_a_note_for_good_and_later_ones_are_still_sent() {
    on_every_wire(|_, rig| {
        show_twice(&rig, [Reply::error(400, "Could not process image"), Reply::text("done")]).ok();
        rig.run(&["-c", "-p", "again"]).ok();
        assert!(rig.server.last().results()[0].contains("the provider refused it"));
        rig.run(&["-c", "-p", "@dot.png", "and this"]).ok();
        assert_eq!(image_counts(&rig), [1, 2, 0, 0, 1]);
    });
}

#[test]
fn a_refusal_that_outlasts_the_images_ends_the_run() {
    let rig = rig(Wire::Anthropic);
    assert_eq!(show_twice(&rig, [Reply::error(400, "Could not process image")]).code, 1);
    assert_eq!(image_counts(&rig), [1, 2, 0]);
}
