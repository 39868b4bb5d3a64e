// The probe for vitest. It reads the state that vitest keeps for its own reporters.
"use strict";

const fs = require("fs");
const Module = require("module");
const { pathToFileURL } = require("url");

const PROGRAM = /\/vitest\/(vitest\.mjs|dist\/cli(-wrapper)?\.m?js)$/;
const HAND = "stepwatch.vitest";
const NEWEST_KNOWN = 5;
const NODE_POOLS = [undefined, "threads", "forks", "vmThreads", "vmForks"];
const STATUSES = { pass: "passed", fail: "failed", skip: "skipped", todo: "skipped" };
let home;

exports.install = () => {
  if (!process.argv[1]?.includes("vitest")) return;
  const program = require("./report.cjs").real(process.argv[1]);
  if (!PROGRAM.test(program)) return;
  home = program.replace(PROGRAM, "/vitest");
  const manifest = require(`${home}/package.json`);
  globalThis[Symbol.for(HAND)] = (Vitest) => watch(Vitest.prototype, parseInt(manifest.version));
  if (parseInt(process.versions.node) >= 25) {
    Module.registerHooks({ load: (url, context, next) => handingOver(url, next(url, context)) });
  } else {
    Module.register?.(pathToFileURL(`${__dirname}/vitest_loader.mjs`));
  }
};

function handingOver(url, loaded) {
  const source = url.includes("/vitest/dist/") && loaded.source && `${Buffer.from(loaded.source)}`;
  if (!source || !/^class Vitest\b/m.test(source)) return loaded;
  return { ...loaded, source: `${source}\n;globalThis[Symbol.for("${HAND}")]?.(Vitest);` };
}
exports.handingOver = handingOver;

function watch(prototype, major) {
  const { Report, explain } = require("./report.cjs");
  const { start, runFiles } = prototype;
  if (!start || !runFiles) return;
  let report = null;
  let running = false;

  prototype.start = async function (...rest) {
    const known = this.state?.getFiles && this.state.getUnhandledErrors && this.projects;
    if (known && this.config?.mode !== "benchmark" && this.mode !== "benchmark") {
      report ??= Report.open("vitest");
    }
    if (!report) return start.apply(this, rest);
    process.once("exit", () => report.close(!running));
    this.config.bail = 0;
    for (const project of this.projects) {
      project.config.bail = 0;
      if (major <= NEWEST_KNOWN) plantCanary(report, project);
    }
    return start.apply(this, rest);
  };

  prototype.runFiles = async function (files, ...rest) {
    if (!report) return runFiles.call(this, files, ...rest);
    const wanted = files.filter((file) => report.wants(file.moduleId ?? file[1]));
    const errors = [];
    running = true;
    try {
      return await runFiles.call(this, wanted.length ? wanted : files.slice(0, 1), ...rest);
    } catch (error) {
      errors.push(error);
      throw error;
    } finally {
      for (const file of this.state.getFiles()) record(report.file(file.filepath), file, []);
      const ignored = this.config.dangerouslyIgnoreUnhandledErrors;
      for (const error of [...errors, ...(ignored ? [] : this.state.getUnhandledErrors())]) {
        report.file(error?.VITEST_TEST_PATH).broken(explain(error), ["(unhandled error)"]);
      }
      running = false;
      report.close(true);
    }
  };
}

function record(file, suite, titles, blocked = "") {
  const own = reasons(suite);
  if (own) file.broken(own, titles);
  // Vitest calls tests skipped that a failed hook kept from running.
  blocked ||= ran(suite) ? "" : own;
  for (const task of suite.tasks ?? []) {
    const path = [...titles, task.name];
    const status = STATUSES[task.result?.state] ?? STATUSES[task.mode];
    if (task.tasks) record(file, task, path, blocked);
    else if (blocked && task.mode !== "todo") file.test(path, "failed", blocked);
    else if (!status) file.test(path, "failed", "The test did not run to its end.");
    else file.test(path, task.fails && status === "passed" ? "skipped" : status, reasons(task));
  }
}

const ran = (task) => task.tasks?.some(ran) ?? ["pass", "fail"].includes(task.result?.state);

function reasons({ result }) {
  const { explain } = require("./report.cjs");
  const errors = result?.state === "fail" ? (result.errors ?? []) : [];
  return errors.map((error) => [explain(error), error?.diff ?? ""].join("\n").trim()).join("\n");
}

function plantCanary(report, project) {
  const { config } = project;
  const allowed = (project.vite ?? project.server)?.config?.server?.fs?.allow;
  // A browser could not load it, and inside the project it would count as code to cover.
  const covered = config.coverage?.enabled && !report.relative(report.path).startsWith("..");
  if (config.browser?.enabled || !NODE_POOLS.includes(config.pool) || covered || !allowed) return;
  const setup = `${require("./report.cjs").real(report.path)}.mjs`;
  let text = fs.readFileSync(`${__dirname}/vitest_setup.mjs`, "utf8");
  // Node's own loader would look for the package from the folder of that file.
  if (config.experimental?.viteModuleRunner === false) {
    text = text.replace('"vitest"', () => JSON.stringify(pathToFileURL(`${home}/dist/index.js`)));
  }
  const setupFiles = [config.setupFiles, config.globalSetup].flat();
  const isCovered = Boolean(config.coverage?.enabled) && config.coverage.provider !== "istanbul";
  const places = JSON.stringify({ probe: __filename, report: report.path, setupFiles, isCovered });
  fs.writeFileSync(setup, text.replace("PLACES", () => places));
  allowed.push(setup);
  config.setupFiles = [setup, ...config.setupFiles];
}
