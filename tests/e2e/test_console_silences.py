"""Silences and drained nodes, in headless Chromium."""
import time

import pytest

import wire
from programs import PICKET, read_or_empty, run, wait_for

pytestmark = pytest.mark.slow

# A site's drain command, with a file for each node that holds its reason.
SCHEDULER = """#!/bin/sh
cd "$(dirname "$0")/nodes" || exit
case $1 in
list) for node in *; do echo "$node" $(cat "$node"); done ;;
drain) echo "$3" >"$2" ;;
esac
"""


def silenced(trainer):
    return [each["node"] for each in trainer.api("fleet")["items"] if each["silenced"]]


def test_a_silence_holds_back_a_real_agents_notification_and_drain_until_it_is_ended(
        tmp_path, trainer, webhook, node, watch, visit):
    (tmp_path / "nodes").mkdir()
    reasons = {name: tmp_path / "nodes" / name for name in ("n1", "n2")}
    for path in reasons.values():
        path.touch()
    (tmp_path / "scheduler").write_text(SCHEDULER)
    (tmp_path / "scheduler").chmod(0o755)
    trainer.serve("--auto-train=false", "--console", "127.0.0.1:0", "--webhook", webhook.url,
                  "--drain", "command", "--drain-command", tmp_path / "scheduler")
    watch("--config", trainer.config, "--token", trainer.token("n1"))
    wait_for(lambda: trainer.api("nodes")["total"])
    page = visit("silences")
    page.click("button", "Silence…")
    page.type("nodes", "n1")
    page.type("reason", "new riser")
    page.answer("Silence")
    page.find("td", "new riser")

    def outcome():
        return ({each["node"] for each in webhook.taken if each["kind"] == "xid"},
                {name for name, path in reasons.items() if "picket" in read_or_empty(path)})
    node.say("NVRM: Xid (PCI:0000:1a:00): 79, pid=7, GPU has fallen off the bus")
    wait_for(lambda: trainer.api("alerts?kind=xid")["total"])
    # Once the later fault of another node has gone through, this one would have too.
    fault = wire.finding(b"Xid 79", int(1000 * time.time()), kind=b"xid", critical=True)
    wire.Sender(trainer)("n2", fault, trainer.token("n2"))
    assert wait_for(lambda: all(outcome()) and outcome()) == ({"n2"}, {"n2"})

    page.click("td button", "End…")
    page.answer("End")
    wait_for(lambda: outcome() == ({"n1", "n2"}, {"n1", "n2"}))
    page.click("nav a", "Drained")
    page.find("h1", "Drained nodes")
    page.find("td a", "n1")
    page.find("td", "waits for a repair")


@pytest.fixture
def gpus(trainer):
    """gpu001 to gpu012, of which the first three run job 7001."""
    send = wire.Sender(trainer.serve("--auto-train=false", "--console", "127.0.0.1:0"))
    for i in range(1, 13):
        send(f"gpu{i:03}", wire.means(time.time() - 60, [1, 2], b"7001" * (i <= 3)))


def test_the_fleets_silence_takes_the_nodes_shown_or_is_refused(trainer, gpus, visit):
    page = visit("?q=7001")
    page.click("button", "Silence…")
    page.answer("Silence")
    page.find("#toast", "Silenced 3 nodes.")
    assert silenced(trainer) == ["gpu001", "gpu002", "gpu003"]

    page.type("q", "gpu00")
    page.find(".cells a", "gpu009")
    page.click("button", "Silence…")
    assert page.find("[name=nodes]").get_attribute("value") == "gpu[001-009]"
    page.type("nodes", "gpu00")
    page.click("dialog button", "Silence")
    page.find("dialog .error", "There is no node gpu00")
    assert all("422" in error for error in page.errors()) and len(silenced(trainer)) == 3
    page.type("nodes", "gpu[012-013]")
    page.answer("Silence")
    page.find("#toast", "Silenced 1 node, and 1 name that no agent has used")


def test_two_quick_clicks_with_another_between_them_are_no_double_click(trainer, gpus, visit):
    page = visit("silences")
    stamp = time.time()
    for name in "gpu001", "gpu002":
        page.click("button", "Silence…")
        page.type("nodes", name)
        page.click_at(*page.middle("dialog button", "Silence"), stamp)
        page.wait_until_gone("dialog")
    assert silenced(trainer) == ["gpu001", "gpu002"]


def test_a_host_list_is_one_entry_and_ends_as_one(trainer, gpus, visit):
    run(PICKET, "silence", trainer.dir, "gpu[001-004,008-011]", "--reason", "<b>fans")
    trainer.api("silences", {"nodes": "gpu[002,012]", "seconds": 86400})
    page = visit("silences")
    page.find("tr:first-child td", "gpu[001,003-004,008-011] 7 nodes<b>fans")
    page.click("td button", "End…")
    page.answer("End")
    page.wait_until_gone("td", "fans")
    assert silenced(trainer) == ["gpu002", "gpu012"] and page.has("td", "gpu[002,012]")
    names = ["n9", "n10", "n11", "n08", "r1n2a", "r1n3a", "r2n2a", "login", "n", "7", "8"]
    assert page.js("return import('./hostlist.js').then((m) => m.hostList(arguments[0]))",
                   names) == "[7-8],login,n,n[08,9-11],r1n[2-3]a,r2n2a"
