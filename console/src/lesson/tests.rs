use std::time::Duration;

use super::*;

fn get_outcome(
    lesson: &Lesson,
    step: &Step,
    moves: Vec<(Period, Command)>,
    until: Period,
) -> Value {
    step.outcome(&step.play_moves(&lesson.open().unwrap(), moves, until).unwrap())
}

fn add_seconds(time: Period, seconds: u64) -> Period {
    Period(*time + Duration::from_secs(seconds))
}

#[test]
fn each_built_in_step_is_sound_and_explains_its_own_moves() {
    let mut transcript = String::new();
    for lesson in load(&[]).unwrap_or_else(|errors| panic!("{errors}")) {
        for step in &lesson.step {
            let moves = step.commands().unwrap();
            let outcome = get_outcome(&lesson, step, moves.clone(), step.until);
            let choice = &step.choice[outcome["came_true"]
                .as_u64()
                .unwrap_or_else(|| panic!("{}: {outcome}", step.question))
                as usize];
            transcript += &format!(
                "{}: {}\n-> {}\n{}\n\n",
                lesson.title,
                step.question,
                choice.text,
                outcome["because"].as_str().unwrap()
            );

            // A learner who waits four minutes before the last move, or before the second of several, gets the same answer.
            let pause_time = moves.get(1).unwrap_or(&moves[0]).0;
            let delay = |at: Period| if at >= pause_time { add_seconds(at, 240) } else { at };
            let delayed = moves.iter().map(|(at, command)| (delay(*at), command.clone())).collect();
            let late = get_outcome(&lesson, step, delayed, delay(step.until));
            assert_eq!(late["came_true"], outcome["came_true"], "{}: {late}", step.question);
        }
    }
    insta::assert_snapshot!(transcript);
}

#[test]
fn no_built_in_step_is_explained_early_or_after_other_moves() {
    for lesson in load(&[]).unwrap() {
        for step in &lesson.step {
            let moves = step.commands().unwrap();
            let complete =
                step.play_moves(&lesson.open().unwrap(), moves.clone(), step.until).unwrap();
            // A pause shows the same day with the moves up to that time.
            for second in 0..step.until.as_secs() {
                let mut paused = View { now: second as f64, ..complete.clone() };
                paused.moves.retain(|made| made.at <= paused.now);
                assert!(
                    step.outcome(&paused)["lacks"].is_string(),
                    "{}, at {second}s",
                    step.question
                );
            }
            let mut wandering = complete.clone();
            let command = Command::Restart { service: "any".to_owned() };
            wandering.moves.insert(
                0,
                tipover_harness::day::Move {
                    at: 0.0,
                    command,
                    description: "restarted".to_owned(),
                },
            );
            let outcome = step.outcome(&wandering);
            assert_eq!(
                (&outcome["other_moves"], &outcome["came_true"]),
                (&json!(["restarted"]), &Value::Null)
            );
        }
    }
}

const SCENARIO: &str =
    "duration = '60s'\nload.users = { to = 'api', rate = 50 }\nservice.api.work = '5ms'";
const LESSON: &str = r#"title = "T"
summary = "S"
scenario = "shop.toml"
[[step]]
question = "Q"
task = "T"
moves = [
    { at = "1s", do = "set", change = "service.api.work=20ms" },
    { at = "2s", do = "add", name = "f", keys = { on = "api", error = "500", for = "1s" } },
    { at = "5s", do = "restart", service = "api" },
]
until = "20s"
choice = [
    { text = "Slow", if = "users.p50 in now > 10ms", because = "{users.p50 in now}" },
    { text = "Fast", if = "users.p50 in now < 1ms", because = "" },
]
"#;

fn load_directory(lesson: &str) -> (tempfile::TempDir, Result<Vec<Lesson>, Diagnostics>) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("shop.toml"), format!("\u{feff}{SCENARIO}")).unwrap();
    std::fs::write(directory.path().join("lesson.toml"), lesson).unwrap();
    let lessons = load(&[directory.path().to_owned()]);
    (directory, lessons)
}

#[test]
fn every_kind_of_move_must_be_made() {
    let (_directory, lessons) = load_directory(LESSON);
    let lesson = &lessons.unwrap_or_else(|errors| panic!("{errors}"))[0];
    let step = &lesson.step[0];
    let moves = step.commands().unwrap();
    for (count, expected) in
        ["change the setting", "add a fault with", "restart `api`"].into_iter().enumerate()
    {
        let outcome = get_outcome(lesson, step, moves[..count].to_vec(), step.until);
        assert!(
            outcome["lacks"].as_str().unwrap().starts_with(&format!("Still to do: {expected}")),
            "{outcome}"
        );
    }
    assert_eq!(get_outcome(lesson, step, moves, step.until)["because"], "20ms");
}

#[test]
fn lesson_whose_moves_make_no_choice_true_is_refused() {
    let errors = load_directory(&LESSON.replace("> 10ms", "> 1s")).1.unwrap_err();
    assert!(errors.plainly().contains("no choice is true"), "{errors}");
}
