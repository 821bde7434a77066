//! Random changes by the agent and the user, then undo and redo.

use fastrand::Rng;

use crate::project::Project;

/// Changes some path below `top`, whatever is there.
fn script(rng: &mut Rng, top: &str) -> String {
    let mut path = || (0..rng.usize(1..=2)).fold(top.to_owned(), |path, _| format!("{path}/{}", rng.char('a'..='c')));
    let (path, other, word) = (path(), path(), rng.u32(..));
    let change = match rng.u8(..8) {
        0 => format!("rm -rf {path}"),
        1 => format!("rm -rf {path}; mkdir {path}"),
        2 => format!("rm -rf {path}; ln -s nowhere/{word} {path}"),
        3 => format!("chmod {} {path}", rng.choice(["700", "755"]).unwrap()),
        4 => format!("mv {path} {other}"),
        5 => format!("rm -rf {path}; echo {word} > {path}"),
        _ => format!("echo {word} >> {path}"),
    };
    format!("({change}) || true")
}

#[tokio::test]
async fn undo_leaves_what_the_user_alone_would_have_made() {
    for seed in 0..25 {
        let mut rng = Rng::with_seed(seed);
        let mut setup = vec!["seq 100 199 > shared; mkdir -p agent/a agent/b user/a".to_owned()];
        setup.extend((0..8).map(|turn| script(&mut rng, ["agent", "user"][turn % 2])));
        let (project, alone) = (Project::new(&setup.join("\n")), Project::new(&setup.join("\n")));
        alone.snapshots.finish().await;
        for turn in 0..10 {
            let line = (101 + turn * 5).to_string();
            match rng.u8(..7) {
                0 => project.edit("shared", &line, "agent").await,
                1 => project.write(&format!("agent/new{}/f", rng.u8(..2)), &line).await,
                2 => {
                    let change =
                        format!("sed s/{line}/user/ shared > t; cat t > shared; rm t; {}", script(&mut rng, "user"));
                    // Older kernels cannot part two changes within one tick.
                    project.user(&format!("sleep 0.011; {change}; sleep 0.011"));
                    alone.user(&change);
                }
                _ => project.command(&script(&mut rng, "agent")).await,
            }
        }
        let after = project.tree();
        assert_eq!(project.undo().await.left, [], "seed {seed}");
        assert_eq!(project.tree(), alone.tree(), "seed {seed}");
        assert_eq!(project.redo().await.left, [], "seed {seed}");
        assert_eq!(project.tree(), after, "seed {seed}");
    }
}
