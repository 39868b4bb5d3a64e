// Notes what a process runs and reads, in the log that `ecosystems/watching.py` describes.
// It asks V8 what has run, and so changes no code.
"use strict";

// Tests replace these, and the log must still get out.
const { appendFileSync, readFileSync, readdirSync } = require("fs");
const { join } = require("path");
const { bigint: nanoseconds } = process.hrtime;
const { threadId } = require("worker_threads");
const { projectPath, Scripts } = require("./scripts.cjs");

const LANGUAGE = "JavaScript";
const FOLDER = process.env.STEPWATCH_WATCH;
const TAKE = "Profiler.takePreciseCoverage";
// To ask V8 takes a while. It is done after each test only for so long, and so much of the time.
const FREE_SECONDS = 0.2;
const SHARE_OF_TIME = 0.1;

const seconds = () => Number(nanoseconds()) / 1e9;

function wantedLines() {
  const wanted = new Map();
  for (const row of readFileSync(join(FOLDER, "lines"), "utf8").split("\n").filter(Boolean)) {
    const [path, ...numbers] = row.split("\t");
    const [number, column, first, firstColumn] = numbers.map(Number);
    if (!wanted.has(path)) wanted.set(path, []);
    wanted.get(path).push({ number, column, first, firstColumn });
  }
  return wanted;
}

class Watcher {
  // `isShared`: the project counts with V8 too, and to take the counts would spoil its own.
  constructor(isShared) {
    const inspector = require("inspector");
    const wanted = wantedLines();
    this.session = new inspector.Session();
    this.session.connect();
    this.post = this.session.post.bind(this.session);
    this.scripts = new Scripts(wanted, (...request) => this.ask(...request), this.tell.bind(this));
    this.ownFolder = process.env.NODE_V8_COVERAGE;
    Object.assign(this, { isShared, results: new Set(), file: "", spent: 0, started: seconds() });
    this.unproven = new Map([...wanted].map(([path, lines]) => [path, new Set(lines)]));
    if (!isShared && !this.ownFolder) {
      this.ask("Profiler.enable");
      this.ask("Profiler.startPreciseCoverage", { callCount: true, detailed: wanted.size > 0 });
    }
    this.overhear(inspector.Session.prototype);
    if (parseInt(process.versions.node) >= 19) {
      this.overhear(require("inspector/promises").Session.prototype);
    }
    require("./surroundings.cjs").watch(this.tell.bind(this), LANGUAGE);
    if (wanted.size) this.tell("started", LANGUAGE);
    process.once("exit", () => this.safely(() => this.finish()));
  }

  ask(method, parameters) {
    let answer;
    this.post(method, parameters, (_, result) => (answer = result));
    return answer;
  }

  tell(kind, ...fields) {
    const words = [kind, `${process.pid}.${threadId}`, ...fields];
    const line = words.map((word) => `${word}`.replace(/[\t\n]/g, " ")).join("\t");
    try {
      appendFileSync(join(FOLDER, "log"), `${line}\n`);
    } catch {
      // The check has ended, and this process has outlived it.
    }
  }

  // Nothing that goes wrong here may come up in a test.
  safely(work) {
    try {
      work();
    } catch (error) {
      this.tell("gap", LANGUAGE, `watching it failed: ${error?.message}`);
    }
  }

  // Listens for the counts that the project takes for its own coverage.
  overhear(prototype) {
    const usual = prototype.post;
    const watcher = this;
    const heard = (answer) => {
      if (answer?.result) watcher.safely(() => watcher.endGroup(answer.result));
      return answer;
    };
    prototype.post = function (method, ...rest) {
      watcher.isShared ||= method === "Profiler.startPreciseCoverage";
      if (method !== TAKE) return usual.call(this, method, ...rest);
      const callback = rest.pop();
      if (typeof callback !== "function") return usual.call(this, method)?.then(heard);
      return usual.call(this, method, ...rest, (error, answer) => callback(error, heard(answer)));
    };
  }

  // Gives the counts since the last time. With NODE_V8_COVERAGE they stay in the project's folder.
  take() {
    if (!this.ownFolder) return this.ask(TAKE).result;
    require("v8").takeCoverage();
    const own = new RegExp(`^coverage-${process.pid}-\\d+-${threadId}\\.json$`);
    const newest = readdirSync(this.ownFolder).filter((name) => own.test(name));
    return JSON.parse(readFileSync(join(this.ownFolder, newest.sort().pop()), "utf8")).result;
  }

  // What a runner's probe calls.

  becomeRunner(setupFiles = []) {
    if (!this.isRunner) this.tell("runner", LANGUAGE);
    this.isRunner = true;
    const paths = setupFiles.filter((file) => typeof file === "string").map(projectPath);
    this.tell("setup", ...paths.filter(Boolean));
  }

  // All that has run so far has run by loading.
  testsBegin() {
    this.safely(() => {
      if (!this.isShared) this.tellLines("loading", this.scripts.read(this.take()).lines);
      this.beginGroup();
    });
  }

  testBegins(file) {
    if (this.file && this.file !== projectPath(file)) this.testsEnd();
  }

  testEnded(file, passed) {
    this.file = projectPath(file ?? "");
    this.results.add(passed ? "passed" : "failed");
    const hasTime = this.spent < FREE_SECONDS + SHARE_OF_TIME * (seconds() - this.started);
    if (!passed || (hasTime && this.unproven.size)) this.testsEnd();
  }

  testsEnd() {
    if (this.isShared || !this.results.size) return;
    const began = seconds();
    this.safely(() => this.endGroup(this.take(), began));
    this.spent += seconds() - began;
  }

  beginGroup() {
    this.groupBegan = seconds();
    this.tell("begin");
  }

  endGroup(counts, ended = seconds()) {
    const { lines, entered } = this.scripts.read(counts);
    this.tellLines("ran", lines);
    for (const path of entered) this.tell("reached", path);
    if (!this.results.size) return;
    const result = this.results.size > 1 ? "mixed" : [...this.results][0];
    this.tell("end", result, ended - (this.groupBegan ?? this.started), this.file, this.file);
    for (const [path, ran] of result === "passed" ? lines : []) {
      ran.forEach((line) => this.unproven.get(path)?.delete(line));
      if (!this.unproven.get(path)?.size) this.unproven.delete(path);
    }
    this.results.clear();
    this.beginGroup();
  }

  tellLines(kind, lines) {
    for (const [path, ran] of lines) this.tell(kind, path, ...[...ran].map((line) => line.number));
  }

  finish() {
    if (this.isRunner) {
      this.testsEnd();
    } else if (!this.isShared) {
      this.tell("program", projectPath(process.argv[1] ?? ""));
      this.endGroup(this.take());
    }
    if (this.results.size) this.tell("gap", LANGUAGE, "the project's own coverage was not heard");
    this.tell("finished");
  }
}

let watcher;

// Gives this thread's watcher, or nothing if the check is not watched.
exports.start = (isShared = false) => {
  try {
    if (FOLDER && process.features.inspector) watcher ??= new Watcher(isShared);
  } catch {
    // No runner then says that it is watched.
  }
  return watcher;
};
