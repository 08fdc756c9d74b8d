// An HTTP/2 session from import time, which concurrent tests share, and a WebSocket.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { connect } from "node:http2";
import { text } from "node:stream/consumers";

import { afterAll, test } from "vitest";
import WebSocket from "ws";

const log = (title, answer) => appendFileSync("answers", `${JSON.stringify([title, answer])}\n`);

const session = connect(process.env.HTTP2_BASE);
afterAll(() => session.close());

test.concurrent.each(["a", "b"])("%s", async (title) => log(title, await text(session.request({ ":path": "/same" }))));

test("websocket", async () => {
  const socket = new WebSocket(process.env.WEBSOCKET_URL);
  await once(socket, "open");
  socket.send("hello");
  log("websocket", String((await once(socket, "message"))[0]));
  socket.close();
  await once(socket, "close");
});
