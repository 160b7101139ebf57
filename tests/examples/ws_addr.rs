//! `route --ws-addr`.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use support::programs::{Running, example};

use crate::mocks::{Dial, dead, listen, name_server, route_line, run};

/// Gives the URL, and the response to set.
fn web_server(response: String) -> (String, Dial<String>) {
    let dial = Dial::new(response);
    let response = dial.clone();
    let address = listen(move |mut stream| {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        if head.first().is_some_and(|line| line == "GET /rocketmq/nsaddr?nofix=1 HTTP/1.1") {
            _ = stream.write_all(response.get().as_bytes());
        }
    });
    (format!("http://{address}/rocketmq/nsaddr?nofix=1"), dial)
}

fn page(status: u16, body: &str) -> String {
    format!("HTTP/1.1 {status} Status\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

fn redirect(url: &str) -> String {
    format!("HTTP/1.1 302 Found\r\nLocation: {url}\r\nContent-Length: 0\r\n\r\n")
}

fn route(url: &str) -> Command {
    let mut command = example("route");
    command.args(["--ws-addr", url, "--json", "orders"]);
    command
}

fn found(queues: u32) -> (i32, String, String) {
    (0, route_line("orders", queues) + "\n", String::new())
}

#[test]
fn the_first_line_counts_however_it_is_written_or_sent() {
    let first = name_server(&dead(), 1);
    let second = name_server(&dead(), 2);
    for response in [
        page(200, &first),
        page(200, &format!("\u{FEFF}{first}\r\n{second}\r\n")),
        page(200, &format!("\r\n \n\n{};{first};\n\n", dead())),
        page(200, &format!("{first}\n{}", "#".repeat(1 << 20))),
        format!("HTTP/1.0 200 OK\r\n\r\n{first}"),
        format!(
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{first}\r\n0\r\n\r\n",
            first.len()
        ),
        redirect(&web_server(page(200, &first)).0),
    ] {
        assert_eq!(run(&mut route(&web_server(response.clone()).0)), found(1), "{response:.200}");
    }
}

#[test]
fn without_a_list_it_says_why_and_fails() {
    let (status, printed, errors) = run(&mut route(&format!("http://{}/", dead())));
    assert_eq!((status, &*printed), (1, ""));
    assert!(errors.starts_with("route: the address server cannot be reached"), "{errors}");
    assert!(errors.contains("orders: no name server is reachable"), "{errors}");
}

#[test]
fn a_bad_answer_is_reported_and_keeps_the_list() {
    let other = name_server(&dead(), 2);
    for (response, complaint) in [
        (page(502, "<html><h1>502 Bad Gateway</h1></html>"), "the status 502"),
        (page(404, &other), "the status 404"),
        (page(200, "<html>Please log in</html>"), "no list"),
        (page(200, "\r\n"), "no list"),
        (page(200, &"a".repeat(1 << 20)), "over the limit"),
        (format!("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{other}"), "cannot be reached"),
        (redirect(&format!("https://{}/", listen(drop))), "cannot be reached"),
    ] {
        let (url, dial) = web_server(page(200, &name_server(&dead(), 1)));
        let watch =
            Running::start(route(&url).args(["--watch", "--interval", "0.02", "--ws-interval", "0.05"]));
        assert_eq!(watch.out.next(), route_line("orders", 1));
        dial.set(response);
        // Lookups go on meanwhile, and one that failed would complain in between.
        for error in [(); 3].map(|()| watch.errors.next()) {
            assert!(
                error.starts_with("route: the address server") && error.contains(complaint),
                "{complaint}: {error}"
            );
        }
        assert_eq!(watch.out.unread(), [""; 0]);
    }
}

#[test]
fn watching_follows_a_list_that_comes_late_and_changes() {
    let (url, dial) = web_server(page(502, "Bad Gateway"));
    let watch = Running::start(route(&url).args(["--watch", "--interval", "0.02", "--ws-interval", "0.05"]));
    while !watch.errors.next().contains("no name server is reachable") {}
    for queues in 1..=3 {
        dial.set(page(200, &name_server(&dead(), queues)));
        assert_eq!(watch.out.next(), route_line("orders", queues));
    }
}

#[test]
fn it_yields_to_the_option_but_not_to_the_environment() {
    let (url, _) = web_server(page(200, &name_server(&dead(), 1)));
    let other = name_server(&dead(), 2);
    assert_eq!(run(route(&url).args(["--namesrv", &other])), found(2));
    assert_eq!(run(route(&url).env("NAMESRV_ADDR", &other)), found(1));
}

#[test]
fn only_an_http_url_is_taken() {
    for url in [format!("https://{}/", dead()), dead(), String::new()] {
        let (status, _, errors) = run(&mut route(&url));
        assert!(status == 2 && errors.contains("does not start with http://"), "{url}: {errors}");
    }
}
