use std::time::Duration;

use indexmap::IndexSet;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use tipover_vocab::Mode;

use crate::{Checked, Document, Run, Status};

/// A suite for each run, with a case for each expectation.
pub fn junit(document: &Document) -> String {
    let mut suites = Vec::new();
    if document.has_findings() {
        suites.push(build_findings_suite(document));
    } else {
        let has_several_seeds = document.runs.iter().any(|run| run.seed != document.runs[0].seed);
        let mut names = UniqueNames::default();
        for run in &document.runs {
            let seed =
                if has_several_seeds { format!(".seed-{}", run.seed) } else { String::new() };
            suites.push(build_run_suite(
                &names.add(&format!("{}.{}{seed}", run.scenario, run.variant)),
                run,
            ));
        }
    }
    if document.interrupted {
        let status = build_failure(
            Status::Unproven,
            "interrupted",
            "Tipover was interrupted before it had made every run.",
        );
        suites.push(build_suite(
            "tipover.interrupt",
            vec![("every run was made", status)],
            Duration::ZERO,
        ));
    }
    let mut report = Report::new("tipover");
    report.set_time(suites.iter().filter_map(|suite| suite.time).sum());
    report.add_test_suites(suites);
    report.to_string().expect("writing to memory cannot fail")
}

/// CI servers merge cases that have the same name, which can hide a failure behind a pass.
#[derive(Default)]
struct UniqueNames(IndexSet<String>);

impl UniqueNames {
    /// Returns `name`, with a number if it is taken.
    fn add(&mut self, name: &str) -> String {
        let mut candidates =
            [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name} ({number})")));
        candidates
            .find(|candidate| self.0.insert(candidate.clone()))
            .expect("there is no end to the numbers")
    }
}

/// The cases share `time` equally.
fn build_suite(name: &str, cases: Vec<(&str, TestCaseStatus)>, time: Duration) -> TestSuite {
    let mut suite = TestSuite::new(name);
    let case_time = time / cases.len().max(1) as u32;
    let mut names = UniqueNames::default();
    for (case_name, status) in cases {
        let mut case = TestCase::new(names.add(case_name), status);
        case.set_classname(name).set_time(case_time);
        suite.add_test_case(case);
    }
    suite.set_time(time);
    suite
}

fn build_run_suite(name: &str, run: &Run) -> TestSuite {
    let mut cases: Vec<_> =
        run.expectations.iter().map(|each| (each.name.as_str(), status(run, each))).collect();
    if let Some(first) = run.problems.first() {
        let status = build_run_failure(
            run,
            first.lines().next().unwrap_or_default(),
            &run.problems.join("\n"),
        );
        cases.push(("the run is complete and proves something", status));
    }
    // A result has no wall-clock time, so that the same seed gives the same file.
    let seconds = if run.mode == Mode::Live { run.duration } else { 0.0 };
    let mut suite = build_suite(
        name,
        cases,
        Duration::try_from_secs_f64(seconds).unwrap_or_default().min(Duration::from_hours(1 << 20)),
    );
    suite.set_system_out(format!("{}: {}\n{}", run.verdict, run.evidence, run.story.join(" ")));
    suite
}

/// A search or a comparison is one case.
fn build_findings_suite(document: &Document) -> TestSuite {
    let markdown = crate::markdown(document);
    let status = match document.status() {
        Status::Passed => TestCaseStatus::success(),
        status => build_failure(status, &crate::summary::conclusion(document), &markdown),
    };
    let name =
        if document.comparison.is_some() { "nothing is worse" } else { "the search has an answer" };
    let mut suite = build_suite("tipover", vec![(name, status)], Duration::ZERO);
    suite.set_system_out(markdown);
    suite
}

fn status(run: &Run, checked: &Checked) -> TestCaseStatus {
    if checked.skipped {
        let mut status = TestCaseStatus::skipped();
        status.set_message(&*checked.measured);
        status
    } else if checked.passed {
        TestCaseStatus::success()
    } else {
        let message = format!("wanted {}, measured {}", checked.that, checked.measured);
        build_run_failure(
            run,
            &message,
            &format!("{message}\nThe verdict is {}. {}", run.verdict, run.evidence),
        )
    }
}

fn build_run_failure(run: &Run, message: &str, text: &str) -> TestCaseStatus {
    build_failure(run.status, message, &format!("{text}\nRepeat it: {}", run.repeat))
}

/// Many CI servers show only `text`, the element's body, so that must stand by itself.
fn build_failure(status: Status, message: &str, text: &str) -> TestCaseStatus {
    let kind =
        if status == Status::Failed { NonSuccessKind::Failure } else { NonSuccessKind::Error };
    let mut failure = TestCaseStatus::non_success(kind);
    failure.set_message(message).set_description(text);
    failure
}
