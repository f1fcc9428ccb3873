// Preloaded into Node in the sandbox, where no socket file can be made. tsx listens on one only for optional messages.
const { prototype } = require("node:net").Server;
const { listen } = prototype;
prototype.listen = function (path, ...rest) {
  const isTsx = typeof path === "string" && /tsx-\w+\/\d+\.pipe$/.test(path);
  return isTsx ? listen.call(this, 0, "127.0.0.1", ...rest) : listen.call(this, path, ...rest);
};
