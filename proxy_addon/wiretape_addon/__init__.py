"""The mitmproxy addon: live traffic in, steps out. No other part imports mitmproxy."""
