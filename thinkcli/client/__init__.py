"""Sending a request: the exchange, its drivers, retries, proxies and keys."""
