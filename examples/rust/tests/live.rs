use axum::Router;
use axum::routing::post;
use tipover_harness::{Test, Verdict};
use tokio::net::TcpListener;

/// Tipover starts the real binary, and stands in for its advisor.
#[test]
fn the_real_shop_outlives_a_hung_advisor() {
    Test::open("scenarios/slow-advisor.toml")
        .variant("base")
        .set(
            "service.shop.command",
            format!("[{:?}, '{{port}}', '{{advisor}}']", env!("CARGO_BIN_EXE_tipover-example")),
        )
        .live()
        .run()
        .assert_passed()
        .assert_verdict(Verdict::Healthy);
}

async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

/// The test starts the servers itself, on its own runtime.
#[tokio::test]
async fn a_shop_in_this_process_takes_a_burst() {
    let advisor = serve(Router::new().route("/", post("a teapot"))).await;
    let shop = serve(tipover_example::shop(advisor.parse().unwrap())).await;
    let scenario = r#"
        duration = "3s"
        load.shoppers = { to = "shop", rate = 50, request.path = "/products/7" }
        fault.rush = { on = "shoppers", at = "1s", burst = 200 }"#;
    Test::parse(scenario)
        .set("service.shop.url", shop)
        .expect("everyone gets a page", "shoppers.success_rate == 100%")
        .live()
        .run_async()
        .await
        .assert_passed();
}
