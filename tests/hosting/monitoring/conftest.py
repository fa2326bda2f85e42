"""Reading a monitor as a probe or a scraper does."""

import http.client
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families


@pytest.fixture(scope="session")
def fetch():
    def call(url, route, method="GET", **headers):
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        try:
            connection.request(method, route, headers=headers)
            answer = connection.getresponse()
            return SimpleNamespace(status=answer.status, text=answer.read().decode(), headers=answer.headers)
        finally:
            connection.close()

    return call


@pytest.fixture(scope="session")
def scrape(fetch):
    """Each sample's value, by its name and then its labels' values in the order of their names."""

    def call(url):
        return {
            (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
            for family in text_string_to_metric_families(fetch(url, "/metrics").text)
            for sample in family.samples
        }

    return call
