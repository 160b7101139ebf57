//! `proxy`, between the other examples and mock servers.

use std::process::Command;

use crate::example::example;
use crate::running::Running;
use crate::support::{Dial, accept, name_server, run, server};

fn start(name_server: &str) -> (Running, String) {
    let proxy = Running::start(example("proxy").args(["--listen", "127.0.0.1:0", "--namesrv", name_server]));
    let address = proxy.out.next().strip_prefix("listening on ").unwrap().to_owned();
    (proxy, address)
}

fn through(proxy: &str, name: &str, arguments: &[&str]) -> Command {
    let mut command = example(name);
    command.args(["--namesrv", proxy]).args(arguments);
    command
}

#[test]
fn a_route_names_a_port_of_the_proxy_which_leads_to_the_broker() {
    let sends = Dial::new(());
    let broker = server({
        let sends = sends.clone();
        move |request| {
            (request.code() == 310).then(|| sends.get());
            accept(request)
        }
    });
    let (_proxy, address) = start(&name_server(&broker, 4));

    let [first, second] = [(); 2].map(|()| run(&mut through(&address, "route", &["orders"])).1);
    assert!(first.contains("broker-a  127.0.0.1:") && !first.contains(&broker), "{first}");
    assert_eq!(first, second);

    let (status, out, _) = run(&mut through(&address, "produce", &["--topic", "orders", "--count", "50"]));
    assert_eq!((status, &*out), (0, "sent 50 failed 0\n"));
    sends.wait_for_looks(50);
}

#[test]
fn a_failure_passes_as_it_is() {
    let (_proxy, address) = start(&name_server("127.0.0.1:1", 4));
    assert_eq!(run(&mut through(&address, "route", &["other"])).2, "route: other: no such topic\n");
}

#[test]
fn an_ip_that_no_route_could_name_is_refused() {
    let (status, _, errors) = run(&mut through("127.0.0.1:1", "proxy", &["--listen", "0.0.0.0:0"]));
    assert!(status == 1 && errors.contains("an IP that clients can reach"), "{errors}");
}
