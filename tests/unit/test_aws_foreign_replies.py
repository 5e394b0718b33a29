"""A reply that is not AWS's is an error, and never an empty listing."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest

from clusterwright_provider.aws import api
from clusterwright_provider.base.progress import Failure
from tests.unit.test_aws_refusals import forget_clients

LISTINGS = [("ec2", "describe_vpcs", "Vpcs"), ("secretsmanager", "list_secrets", "SecretList")]


@pytest.fixture
def proxy():
    class Page(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Length", str(len(server.page)))
            self.end_headers()
            self.wfile.write(server.page)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "sandbox"),
            **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
        }
        with mock.patch.dict(os.environ, environment, clear=True):
            forget_clients()
            yield server
            forget_clients()
        server.shutdown()


def test_a_page_from_a_proxy_is_named_by_its_endpoint_and_not_shown(proxy):
    for page in (b"<html>token</html>", b"<p>token", b"token", b""):
        proxy.page = page
        for listing in LISTINGS:
            with pytest.raises(Failure, match=rf"from 127\.0\.0\.1:{proxy.server_port} .* is not AWS's") as caught:
                api.aws_api("us-west-2").items(*listing)
            assert "token" not in str(caught.value)


def test_a_reply_that_was_cut_short_is_an_error(proxy):
    proxy.page = b"<DescribeVpcsResponse><vpcSet>"
    with pytest.raises(Failure, match="is garbled"):
        api.aws_api("us-west-2").items(*LISTINGS[0])
