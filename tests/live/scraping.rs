use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::servers::*;
use crate::support::*;

/// Runs against a server that redirects `/metrics` to `location`. `build_page` gets the number of the scrape.
fn run_scenario(location: &'static str, build_page: fn(u32) -> String, settings: &str) -> Ran {
    let scrape_count = AtomicU32::new(0);
    let url = raw_server(move |request, stream| match request.split(' ').nth(1) {
        Some("/app/metrics") => {
            write!(stream, "HTTP/1.1 307 X\r\nlocation: {location}\r\nconnection: close\r\n\r\n")
        }
        Some("/page") => reply(stream, 200, &build_page(scrape_count.fetch_add(1, Relaxed))),
        _ => reply(stream, 200, ""),
    });
    let scenario = format!(
        "duration = '3s'\nload.users = {{ to = 'api', rate = 5 }}\nservice.api = {{ url = '{url}/app', metrics = '/metrics' }}\n{settings}"
    );
    Folder::with(&[("a.toml", &scenario)]).run("run a.toml --live")
}

#[test]
fn each_label_set_is_a_counter_of_its_own() {
    // In all, 30 requests are served: `a` adds 10, `b` restarts and reaches 5, and `c` appears at 15.
    let build_page = |scrape| {
        let counts: &[_] = if scrape < 3 {
            &[("a", 9000), ("b", 500)]
        } else {
            &[("a", 9010), ("b", 5), ("c", 15)]
        };
        let lines = counts.iter().map(|(route, count)| {
            let labels = format!("{{subject=\"api\",route=\"{route}\"}}");
            format!("tipover_served_total{labels} {count} 1799215200.5 # {{id=\"1\"}} 1\ntipover_served_created{labels} 179921520{scrape}\ntipover_workers{labels} 2\n")
        });
        lines.collect::<String>() + "# EOF\n"
    };
    let settings = "probe.late = { on = 'api', series = 'tipover_served_total', labels.route = 'c', as = 'rate' }
        probe.all = { on = 'api', series = 'tipover_served_total', as = 'rate' }
        expect.throughput = 'api.throughput == 10'
        expect.late = 'late.max > 5'
        expect.restart = 'all.max < 5000'";
    run_scenario("../page", build_page, settings).exits(0);
}

#[test]
fn bad_lines_and_foreign_redirects_are_reported() {
    let settings = "probe.jobs = { on = 'api', series = 'jobs' }\nexpect.jobs = 'jobs.max == 7'";
    run_scenario("/page", |_| "jobs 7\nother{a=b} 1\n".to_owned(), settings)
        .exits(0)
        .says("Line 2 of /metrics on `api` cannot be parsed");
    run_scenario(
        "/page",
        |scrape| format!("jobs {}\n", if scrape < 2 { "7" } else { "seven" }),
        settings,
    )
    .exits(3)
    .says("in `jobs seven`");
    run_scenario("http://127.0.0.1:1/page", |_| String::new(), settings)
        .exits(3)
        .says("redirects to another origin");
    run_scenario("/app/metrics", |_| String::new(), settings).exits(3).says("more than 5 times");
}
