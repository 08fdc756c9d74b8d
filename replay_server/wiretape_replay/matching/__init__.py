"""Which step answers a request, and why none does. Nothing here touches a socket."""
