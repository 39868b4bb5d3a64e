// The probe for mocha. With `--parallel`, each worker reports on the files that it runs.
"use strict";

const { onRequire } = require("./loading.cjs");

const watched = new WeakSet();
const runs = new WeakMap();
let watcher;

exports.install = () =>
  onRequire(/(^|\/)mocha(\.c?js)?$/, (found) => {
    const prototype = (found.default ?? found).prototype;
    if (prototype?.run && prototype.loadFiles && !watched.has(prototype)) watch(prototype);
  });

function watch(prototype) {
  watched.add(prototype);
  watcher = require("./watch.cjs").start();
  const { run, loadFiles, loadFilesAsync } = prototype;
  const failed = (mocha, error) => {
    runs.get(mocha)?.didNotLoad(error);
    throw error;
  };
  prototype.loadFiles = function (...rest) {
    begin(this);
    try {
      return loadFiles.apply(this, rest);
    } catch (error) {
      return failed(this, error);
    }
  };
  if (loadFilesAsync) {
    prototype.loadFilesAsync = function (...rest) {
      begin(this);
      return loadFilesAsync.apply(this, rest).catch((error) => failed(this, error));
    };
  }
  prototype.run = function (...rest) {
    if (this._runnerClass?.name === "ParallelBufferedRunner") this.options.bail = false;
    else begin(this)?.prepare(this.options);
    const runner = run.apply(this, rest);
    runs.get(this)?.listen(runner);
    runs.delete(this);
    return runner;
  };
}

function begin(mocha) {
  const report = require("./report.cjs").Report.open("mocha");
  if (report) runs.set(mocha, new Run(report, mocha.suite));
  return runs.get(mocha);
}

class Run {
  constructor(report, root) {
    Object.assign(this, { report, root, files: new Map(), told: new Set(), blocked: new Map() });
    this.explain = require("./report.cjs").explain;
    this.canaryPasses = require("./canary.cjs").canaryPasses;
    // One file that does not load stops them all.
    this.unit = `mocha in ${report.relative(process.cwd()) || "."}`;
    root.on("pre-require", (_, file) => (this.loading = file));
  }

  file(path) {
    if (!this.files.has(path)) this.files.set(path, this.report.file(path, this.unit));
    return this.files.get(path);
  }

  didNotLoad(error) {
    this.file(this.loading).broken(this.explain(error));
    this.report.close(true);
  }

  // Every file is loaded even if few are wanted, since any of them may hold hooks for all.
  prepare(options) {
    watcher?.becomeRunner([options.require ?? [], options.file ?? []].flat().map(located));
    watcher?.testsBegin();
    const wanted = (part) => !part.file || this.report.wants(part.file);
    this.root.suites = this.root.suites.filter(wanted);
    this.root.tests = this.root.tests.filter(wanted);
    const keepGoing = (suite) => {
      suite.bail(false);
      suite.suites.forEach(keepGoing);
    };
    keepGoing(this.root);
  }

  listen(runner) {
    runner.on("test", (test) => watcher?.testBegins(test.file));
    runner.on("test end", (test) => {
      if (!test.isPending()) watcher?.testEnded(test.file, test.state === "passed");
    });
    runner.on("pass", (test) => this.tell(test, "passed"));
    runner.on("pending", (test) => test.type === "test" && this.tell(test, "skipped"));
    runner.on("fail", (part, error) => this.fail(part, this.explain(error)));
    runner.once("end", () => {
      watcher?.testsEnd();
      this.tellBlocked(runner, this.root, runner._abort && this.lastFailure);
      if (this.canaryPasses(globalThis, ...libraries())) this.report.add({ canary_passed: true });
      this.report.close(true);
    });
  }

  tell(test, status, output) {
    this.told.add(test).add(test.retriedTest?.());
    this.file(test.file).test(titles(test), status, output);
  }

  fail(part, output) {
    this.lastFailure = output;
    if (part.type === "test" && !this.told.has(part)) return this.tell(part, "failed", output);
    if (part.type === "hook") this.blocked.set(part.parent, output);
    return this.file(part.file ?? part.parent?.file).broken(output, titles(part));
  }

  // Mocha says nothing of the tests that a failed hook or an uncaught error kept from running.
  tellBlocked(runner, suite, reason) {
    reason = this.blocked.get(suite) ?? reason;
    for (const test of reason ? suite.tests : []) {
      const chosen = runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
      if (!chosen || this.told.has(test)) continue;
      if (test.isPending()) this.tell(test, "skipped");
      else this.tell(test, "failed", reason);
    }
    for (const inner of suite.suites) this.tellBlocked(runner, inner, reason);
  }
}

const titles = (part) => (part.parent ? [...titles(part.parent), part.title] : []);

function located(name) {
  try {
    return require.resolve(require("path").resolve(name));
  } catch {
    return ""; // It is a package.
  }
}

function libraries() {
  const loaded = (pattern) => Object.keys(require.cache).filter((path) => pattern.test(path));
  const exported = (path) => require.cache[path].exports;
  return [
    ...loaded(/\/node_modules\/(chai\/(index|chai)|expect\/build\/index)\.js$/).map(exported),
    ...loaded(/\/node_modules\/expect\.js\/index\.js$/).map((path) => ({ expect: exported(path) })),
  ];
}
