// The probe for node:test. The process of each file reports for itself, since `node --test` takes
// any file that exits with 0 for a pass. This also covers a file that is run with plain `node`.
"use strict";

const { createHook } = require("async_hooks");

const RUNNER = "node --test";
const SHARED = /^--(experimental-)?test-isolation[= ]none\b/m;

exports.install = () => {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const flags = process.execArgv.join("\n").replace(/\n(?!-)/g, " ");
  const isParent = !isChild && /^--test$/m.test(flags.replace(/ .*/g, ""));
  // An empty report, so that finding no file at all is no pass.
  if (isParent && !SHARED.test(flags)) return void open()?.report.close(true);
  let run = isChild ? open(process.argv[1]) : null;
  if (run && !run.report.wants(run.path)) {
    run.report.close(true);
    process.reallyExit(0);
  }
  if (run || isParent) require("./watch.cjs").start()?.becomeRunner(preloadedFiles());
  onFirstTest((root) => (run ??= open(isParent ? undefined : process.argv[1]))?.listen(root));
};

function preloadedFiles() {
  const flags = process.execArgv.join("\n").matchAll(/^(?:--import|--require|-r)[=\n](\..*)/gm);
  return [...flags].map((flag) => flag[1]);
}

const isLoaded = (builtin) => process.moduleLoadList.includes(`NativeModule ${builtin}`);

function open(path) {
  const report = require("./report.cjs").Report.open(RUNNER);
  return report && new Run(report, path);
}

// A reporter of our own would displace the user's. But every test is an async resource, and
// node:test starts to listen for uncaught errors just before it makes the first.
function onFirstTest(take) {
  const hook = createHook({
    init(_, type, __, test) {
      if (type !== "Test" || test.constructor.name === "TestHook") return;
      hook.disable();
      // It belongs to a `run()`, whose children do the reporting.
      if (test.constructor.name === "FileTest") return;
      const watcher = require("./watch.cjs").start();
      watcher?.becomeRunner();
      watcher?.testsBegin();
      if (watcher) tellOfEnds(watcher, test);
      // It is not built yet.
      Promise.resolve().then(() => {
        const root = test.root ?? test.parent ?? test;
        if (root.reporter?.on) take(root);
      });
    },
  });
  if (isLoaded("internal/test_runner/harness")) return void hook.enable();
  process.on("newListener", function heard(event) {
    if (event !== "uncaughtException" || !isLoaded("internal/test_runner/harness")) return;
    process.off("newListener", heard);
    hook.enable();
  });
}

// The reporter hears of a test only later, when others may have run.
function tellOfEnds(watcher, first) {
  const prototype = Object.getPrototypeOf(first);
  const usual = prototype.postRun;
  if (!usual) return;
  prototype.postRun = function (...rest) {
    if (this.parent && !this.skipped && Object.getPrototypeOf(this) === prototype) {
      watcher.testEnded(this.loc?.file ?? process.argv[1], this.passed && !this.isTodo);
    }
    return usual.apply(this, rest);
  };
}

class Run {
  constructor(report, path) {
    Object.assign(this, { report, path, files: new Map(), titles: [], red: false, ended: 0 });
    this.explain = require("./report.cjs").explain;
    this.canaryPasses = require("./canary.cjs").canaryPasses;
    process.on("beforeExit", () => (this.drained = true));
    process.on("exit", (code) => this.end(code));
    this.watchErrors();
  }

  // Up to Node 20, node:test throws an error from outside any test again, and no `exit` follows.
  watchErrors() {
    const usual = process._fatalException;
    process._fatalException = (error, ...rest) => {
      let handled = false;
      this.error = error;
      try {
        return (handled = usual.call(process, error, ...rest));
      } finally {
        if (!handled) this.end(1);
      }
    };
  }

  file(path = this.path) {
    if (!this.files.has(path)) this.files.set(path, this.report.file(path));
    return this.files.get(path);
  }

  listen(root) {
    this.root = root;
    root.reporter.on("test:start", ({ nesting, name, file }) => {
      this.titles.splice(nesting, Infinity, name);
      if (nesting === 0) this.current = this.path ?? file;
    });
    root.reporter.on("test:pass", (data) => this.tell(data, "passed"));
    root.reporter.on("test:fail", (data) => this.tell(data, "failed"));
    root.reporter.on("test:diagnostic", ({ message }) => {
      if (/^Error: /.test(message)) this.error = this.strayError = { message };
    });
    root.reporter.on("test:plan", ({ nesting }) => (this.planned ||= nesting === 0));
  }

  tell({ nesting, name, details, skip, todo, expectFailure }, status) {
    const titles = [...this.titles.slice(0, nesting), name];
    const { error, type } = details ?? {};
    const output = error ? this.explain(error.cause ?? error) : "";
    const excused = [skip, todo].some((mark) => mark || mark === "");
    if (excused || (expectFailure && status === "passed")) status = "skipped";
    this.red ||= status === "failed";
    // The failure of a file's own hook comes as a test that is named after the file.
    if (error && nesting === 0 && [this.root.name, ...this.ownNames()].includes(name)) {
      return this.file(this.current).broken(output);
    }
    this.ended += nesting === 0;
    // A skipped suite never declares its tests, so it stands for them.
    if (type !== "suite" || skip || skip === "") this.file(this.current).test(titles, status, output);
    else if (status === "failed" && error?.failureType !== "subtestsFailed") {
      this.file(this.current).broken(output, titles);
    }
  }

  end(code) {
    if (code && (!this.red || this.strayError)) {
      const output = this.error ? this.explain(this.error) : `The file exited with code ${code}.`;
      this.file().broken(output);
    }
    if (this.canaryPasses()) this.report.add({ canary_passed: true });
    const finished = this.root
      ? this.planned || this.allEnded()
      : this.drained || this.leftByItself();
    if (finished && !this.root && !code && this.path) this.file().test([], "passed");
    this.report.close(Boolean(finished || (code && this.error)));
  }

  // Some projects end the process in a last hook, to be rid of open handles.
  allEnded() {
    return this.ended > 0 && this.ended >= this.root.subtests?.length;
  }

  // A plain script may end in `process.exit`. What it imports may not end it.
  leftByItself() {
    if (isLoaded("test")) return false;
    const frames = `${new Error().stack}`.split("\n").slice(1);
    const caller = frames.find((frame) => !/[( ]node:/.test(frame) && !frame.includes(__filename));
    return this.ownNames().some((own) => caller?.includes(own));
  }

  ownNames() {
    const path = this.path && require("./report.cjs").real(this.path);
    return path ? [path, require("url").pathToFileURL(path).href] : [];
  }
}
