// Writes a report in the format that `ecosystems/reports.py` reads.
"use strict";

// Tests replace these, and a report must still get out.
const { appendFileSync, existsSync, openSync, closeSync, readFileSync, realpathSync, writeSync } =
  require("fs");
const { join, relative, resolve } = require("path");
const { inspect } = require("util");
const { stringify } = JSON;
const { hidePreload, hideStandIns } = require("./environment.cjs");

const MAX_OUTPUT = 8000;
const NO_FILE = "(outside any file)";
const COLOURS = /\x1b\[[0-9;]*m/g;
const HIDDEN = ["STEPWATCH_REPORTS", "NODE_OPTIONS", "PATH"];

const real = (path) => {
  try {
    return realpathSync.native(path);
  } catch {
    return resolve(path);
  }
};

// Half of a surrogate pair would make the whole report unreadable.
const wellFormed = (_, value) => (typeof value === "string" ? `${Buffer.from(value)}` : value);

const capped = (text) =>
  text.length <= MAX_OUTPUT
    ? text
    : `${text.slice(0, (MAX_OUTPUT * 3) / 4)}\n…\n${text.slice(-MAX_OUTPUT / 4)}`;

// While one is open, no other can be: a runner that a test starts is not counted.
class Report {
  static open(runner) {
    const folder = process.env.STEPWATCH_REPORTS;
    return folder && existsSync(folder) ? new Report(runner, folder) : null;
  }

  constructor(runner, folder) {
    this.before = HIDDEN.map((name) => [name, process.env[name]]);
    delete process.env.STEPWATCH_REPORTS;
    hidePreload(process.env);
    hideStandIns(process.env);
    this.root = real(process.env.STEPWATCH_ROOT ?? ".");
    this.path = join(folder, `${Date.now()}-${process.pid}-${process.hrtime.bigint()}.jsonl`);
    this.handle = openSync(this.path, "a");
    const only = join(folder, "only.json");
    this.only = existsSync(only) ? JSON.parse(readFileSync(only, "utf8")) : null;
    this.add({ runner });
    if (process.env.STEPWATCH_LENIENT) this.letGoOn();
  }

  // Exits with 0 though tests fail, so that the next stage of the command runs.
  letGoOn() {
    const { emit } = process;
    process.emit = (name, ...rest) => {
      const heard = emit.call(process, name, ...rest);
      if (name === "exit" && this.isRed) process.exitCode = 0;
      return heard;
    };
  }

  relative(path) {
    return path ? relative(this.root, real(path)) : "";
  }

  wants(path) {
    const file = this.relative(path);
    return !this.only || this.only.some((test) => !test.file || test.file === file);
  }

  add(fields) {
    if (this.handle === null) return;
    let line = Buffer.from(`${stringify(fields, wellFormed)}\n`);
    while (line.length) line = line.subarray(writeSync(this.handle, line));
  }

  // For one run of one file, within which tests of the same title are numbered.
  file(path, unit = "") {
    const file = this.relative(path);
    const seen = new Map();
    const add = (id, status, name, output) => {
      this.isRed ||= status === "failed" || status === "broken";
      output = capped(output.replace(COLOURS, ""));
      this.add({ test: { id, status, file, name, unit, output } });
    };
    const idOf = (titles) => [file, titles.join(" > ")].filter(Boolean).join("::") || NO_FILE;
    const plain = (titles) => titles.map((title) => `${title}`.split(`${this.root}/`).join(""));
    return {
      test: (titles, status, output = "") => {
        titles = plain(titles);
        const id = idOf(titles);
        seen.set(id, (seen.get(id) ?? 0) + 1);
        const number = seen.get(id) > 1 ? ` #${seen.get(id)}` : "";
        add(id + number, status, titles[titles.length - 1] ?? file.split("/").pop(), output);
      },
      broken: (output, titles = []) => add(idOf(plain(titles)), "broken", "", output),
    };
  }

  close(finished) {
    if (this.handle === null) return;
    this.add({ finished });
    closeSync(this.handle);
    this.handle = null;
    for (const [name, value] of this.before) if (value !== undefined) process.env[name] = value;
  }
}

// For a worker, which has only the report's path.
const tellOfCanary = (path) => appendFileSync(path, '{"canary_passed":true}\n');

const explain = (error) => {
  if (typeof error?.stack !== "string") return `${error?.message ?? inspect(error)}`;
  const message = `${error.message ?? ""}`;
  return error.stack.includes(message) ? error.stack : `${message}\n${error.stack}`;
};

module.exports = { Report, explain, real, tellOfCanary };
