"""The viewer: a page in `static/`, the JSON that it shows, a server for both, and a one-file export."""
