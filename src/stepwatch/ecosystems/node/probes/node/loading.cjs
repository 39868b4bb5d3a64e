// Lets a probe see a CommonJS module of its runner before the runner does.
"use strict";

const Module = require("module");

// `change` takes the exports and the file that asked for them, and may give others in their place.
exports.onRequire = (pattern, change) => {
  const usual = Module._load;
  Module._load = function (request, parent) {
    const found = usual.apply(this, arguments);
    if (!pattern.test(request)) return found;
    try {
      return change(found, parent?.filename ?? "") ?? found;
    } catch {
      return found; // A version that is built in another way runs with no probe.
    }
  };
};
