"use strict";

const { syncBuiltinESMExports } = require("node:module");

const { followHttp, followHttp2 } = require("./http.js");
const { watchOwnServers } = require("./own-servers.js");
const { replaceSockets } = require("./sockets.js");
const { followUndici } = require("./undici.js");

/**
 * Send each HTTP request of this thread to the tap of its sender, whatever agent or dispatcher it uses.
 * @param {import("./sockets.js").WhoSends} whoSends
 */
function intercept(whoSends) {
  watchOwnServers();
  replaceSockets(whoSends);
  followHttp(whoSends);
  followHttp2(whoSends);
  followUndici(whoSends);
  syncBuiltinESMExports();
}

module.exports = { intercept };
