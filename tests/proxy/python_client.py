"""Drives the proxy at $API through toxiproxy-python, with an echo server at $ECHO behind it."""

import os
import socket
import time
import unittest
from urllib.parse import urlsplit

from toxiproxy import Toxiproxy
from toxiproxy.exceptions import InvalidToxic, ProxyExists

API = urlsplit(os.environ["API"])


def receive(connection, count):
    """So many bytes, or fewer if the connection ends."""
    data = b""
    while len(data) < count and (more := connection.recv(count - len(data))):
        data += more
    return data


class Toxics(unittest.TestCase):
    def setUp(self):
        self.server = Toxiproxy()
        self.server.update_api_consumer(API.hostname, API.port)
        self.proxy = self.server.create(os.environ["ECHO"], "echo", listen="localhost:0")
        self.addCleanup(self.server.destroy_all)
        self.connection = self.connect()

    def connect(self):
        host, port = self.proxy.listen.split(":")
        return self.enterContext(socket.create_connection((host, int(port)), timeout=30))

    def echo(self, data):
        """What comes back, and how long that takes."""
        start = time.monotonic()
        self.connection.sendall(data)
        return receive(self.connection, len(data)), time.monotonic() - start

    def assert_silent(self):
        self.connection.settimeout(0.3)
        self.assertRaises(TimeoutError, self.connection.recv, 1)
        self.connection.settimeout(30)

    def test_proxies_and_toxics_are_listed_and_mistakes_raise(self):
        self.assertIn(b"2.13.0", self.server.version())
        self.assertRaises(ProxyExists, self.server.create, "localhost:1", "echo")
        self.assertRaises(InvalidToxic, self.proxy.add_toxic, type="nothing")
        self.proxy.add_toxic(type="latency", attributes={"latency": 5})
        toxic = self.server.get_proxy("echo").get_toxic("latency_downstream")
        self.assertEqual(toxic.attributes, {"latency": 5, "jitter": 0})
        self.server.reset()
        self.assertEqual(self.proxy.toxics(), {})

    def test_down_refuses_connections(self):
        with self.proxy.down():
            self.assertRaises(ConnectionRefusedError, self.connect)
        self.connection = self.connect()
        self.assertEqual(self.echo(b"up")[0], b"up")

    def test_two_latencies_add(self):
        for stream in ("upstream", "downstream"):
            self.proxy.add_toxic(type="latency", stream=stream, attributes={"latency": 150})
        data, seconds = self.echo(b"late")
        self.assertEqual(data, b"late")
        self.assertGreater(seconds, 0.295)

    def test_bandwidth_takes_size_over_rate(self):
        self.proxy.add_toxic(type="bandwidth", attributes={"rate": 100})
        data, seconds = self.echo(bytes(50_000))
        self.assertEqual(len(data), 50_000)
        self.assertGreater(seconds, 0.49)

    def test_bandwidth_0_stalls_with_no_loss(self):
        self.proxy.add_toxic(type="bandwidth", attributes={"rate": 0})
        self.connection.sendall(b"held")
        self.assert_silent()
        self.proxy.destroy_toxic("bandwidth_downstream")
        self.assertEqual(receive(self.connection, 4), b"held")

    def test_slow_close_delays_only_the_close(self):
        self.proxy.add_toxic(type="slow_close", attributes={"delay": 3_600_000})
        self.assertEqual(self.echo(b"now")[0], b"now")
        self.connection.shutdown(socket.SHUT_WR)
        self.assert_silent()
        self.proxy.destroy_toxic("slow_close_downstream")
        self.assertEqual(self.connection.recv(1), b"")

    def test_timeout_discards_and_then_closes(self):
        start = time.monotonic()
        self.proxy.add_toxic(type="timeout", attributes={"timeout": 1500})
        self.assertEqual(self.echo(b"lost")[0], b"")
        self.assertGreater(time.monotonic() - start, 1.49)

    def test_reset_peer_resets(self):
        self.proxy.add_toxic(type="reset_peer", stream="upstream")
        self.assertRaises(ConnectionResetError, self.echo, b"x")

    def test_slicer_pauses_after_each_piece(self):
        self.proxy.add_toxic(type="slicer", attributes={"average_size": 10, "delay": 30_000})
        data, seconds = self.echo(bytes(range(80)))
        self.assertEqual(data, bytes(range(80)))
        self.assertGreater(seconds, 7 * 0.03)

    def test_limit_data_passes_exactly_so_many(self):
        self.proxy.add_toxic(type="limit_data", attributes={"bytes": 7})
        self.assertEqual(self.echo(b"0123456789")[0], b"0123456")

    def test_packet_loss_deletes_chunks(self):
        self.proxy.add_toxic(type="packet_loss", attributes={"loss_rate": 1.0})
        self.connection.sendall(b"lost")
        self.connection.shutdown(socket.SHUT_WR)
        self.assertEqual(self.connection.recv(4), b"")


if __name__ == "__main__":
    unittest.main()
