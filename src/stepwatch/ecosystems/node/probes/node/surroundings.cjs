// Notes the data that a watched process opens, and has the processes that it starts watched too.
"use strict";

const children = require("child_process");
const fs = require("fs");
const { syncBuiltinESMExports } = require("module");
const { CODE, projectPath } = require("./scripts.cjs");

const { STEPWATCH_PRELOAD } = process.env;
const READERS = ["readFileSync", "readFile", "createReadStream"];
const STARTERS = ["spawnSync", "execSync", "execFileSync"];

// A proxy keeps a function's name and properties. `before` may change the arguments.
function precede(holder, name, before) {
  holder[name] = new Proxy(holder[name], {
    apply(usual, self, given) {
      try {
        before(given);
      } catch {
        // The call itself says what is wrong with its arguments.
      }
      return Reflect.apply(usual, self, given);
    },
  });
}

// Gives the project's file that makes a call, unless a package or Node's own loader makes it.
function caller() {
  const { prepareStackTrace } = Error;
  try {
    Error.prepareStackTrace = (_, frames) => frames.map((frame) => frame.getFileName() ?? "");
    const isBetween = (file) => !file || file === __filename || /^node:(?!internal\/modules)/.test(file);
    const file = new Error().stack.find((each) => !isBetween(each)) ?? "";
    return file.startsWith("node:") ? "" : projectPath(file);
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
  }
}

function watchReads(tell) {
  const told = new Set();
  const note = ([file]) => {
    const name = typeof file === "string" ? file : file?.href;
    const path = name && !name.includes("/node_modules/") && !CODE.test(name) && projectPath(name);
    const fields = path && [path, caller()];
    if (fields && !told.has(`${fields}`)) tell("opened", ...fields);
    told.add(`${fields}`);
  };
  for (const name of READERS) precede(fs, name, note);
  precede(fs.promises, "readFile", note);
}

// The child takes the preload out of its own environment again.
function watchChildren(tell, language) {
  const withPreload = (env, words) => {
    const options = env.NODE_OPTIONS ?? "";
    if (options.includes(STEPWATCH_PRELOAD)) return env;
    if (env.STEPWATCH_WATCH && !/-permission\b/.test(`${options} ${words}`)) {
      return { ...env, NODE_OPTIONS: `${STEPWATCH_PRELOAD} ${options}`.trim() };
    }
    if (/\bnode\b|\.[cm]?[jt]s\b/.test(words)) {
      tell("gap", language, "a test starts Node with an environment of its own");
    }
    return env;
  };
  precede(children.ChildProcess.prototype, "spawn", ([options]) => {
    const env = Object.fromEntries(options.envPairs.map((pair) => pair.split(/=(.*)/s, 2)));
    const pairs = Object.entries(withPreload(env, options.args.join(" ")));
    options.envPairs = pairs.map((pair) => pair.join("="));
  });
  for (const name of STARTERS) {
    precede(children, name, (given) => {
      const hasList = Array.isArray(given[1]) || (given[1] == null && given.length > 2);
      const place = hasList ? 2 : 1;
      if (typeof (given[place] ?? {}) !== "object") return;
      const words = given.slice(0, place).flat().join(" ");
      given[place] = { ...given[place], env: withPreload(given[place]?.env ?? process.env, words) };
    });
  }
}

exports.watch = (tell, language) => {
  watchReads(tell);
  watchChildren(tell, language);
  syncBuiltinESMExports();
};
