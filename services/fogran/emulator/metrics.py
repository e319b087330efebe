"""The run and its ledger as Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from fogran.emulator.live import Live

_LINK = ["source", "target", "kind"]
_COUNTERS = {
    "messages_sent": ("messages_sent", "Messages offered to a link."),
    "tuples_sent": ("tuples_sent", "Tuples offered to a link."),
    "tuples_delivered": ("tuples_delivered", "Tuples that reached a replay buffer."),
    "payload_bytes": ("payload_bytes", "Payload put on a link, lost or not."),
    "wire_bytes": ("wire_bytes", "The same with envelope and framing."),
    "link_busy_seconds": ("busy_s", "Model time for which a link was sending."),
    "encode_cpu_seconds": ("encode_cpu_s", "CPU time spent encoding."),
    "decode_cpu_seconds": ("decode_cpu_s", "CPU time spent decoding."),
}
_GAUGES = {
    "tuples_in_flight": ("tuples_in_flight", "Tuples on their way."),
    "link_utilisation": ("recent_utilisation", "Share of recent model time spent sending."),
    "queueing_seconds": ("queueing_s", "Mean model time in a link's queue."),
    "age_seconds": ("age_s", "Mean age at delivery, in model time."),
}


def samples(live: Live) -> Iterator[Metric]:
    status, links = live.status(), live.overhead().links
    yield CounterMetricFamily("fogran_ticks", "Ticks played.", status.step)
    yield GaugeMetricFamily(
        "fogran_damaged", "1 once a real fault has touched the run.", status.damaged
    )
    alive = GaugeMetricFamily("fogran_node_alive", "1 for a node that takes part.", labels=["node"])
    for node in status.nodes:
        alive.add_metric([node.name], node.alive)
    yield alive
    episode = GaugeMetricFamily(
        "fogran_episode", "Means of the latest episode.", labels=["measure"]
    )
    for measure, value in status.latest.items():
        if value is not None:
            episode.add_metric([measure], value)
    yield episode
    for make, table in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
        for name, (attribute, meaning) in table.items():
            family = make(f"fogran_{name}", meaning, labels=_LINK)
            for link in links:
                if (value := getattr(link, attribute)) is not None:
                    family.add_metric([link.source, link.target, link.kind], value)
            yield family
    for unit in ("tuples", "messages"):
        drops = CounterMetricFamily(
            f"fogran_{unit}_dropped", "Drops by cause.", labels=[*_LINK, "cause"]
        )
        for link in links:
            for cause, count in getattr(link, f"{unit}_dropped_by_cause").items():
                drops.add_metric([link.source, link.target, link.kind, cause], count)
        yield drops
