//! `tipover-example PORT ADVISOR_URL`

use std::error::Error;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let [port, advisor] =
        [1, 2].map(|place| std::env::args().nth(place).ok_or("give a port and a URL"));
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port?.parse()?)).await?;
    Ok(axum::serve(listener, tipover_example::shop(advisor?.parse()?)).await?)
}
