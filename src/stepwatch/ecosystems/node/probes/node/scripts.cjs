// Turns V8's counts, which are by offsets in compiled scripts, into the project's files and lines.
"use strict";

const { readFileSync, realpathSync } = require("fs");
const { dirname, relative, resolve } = require("path");
const { fileURLToPath } = require("url");

const ROOT = realpathSync(process.env.STEPWATCH_ROOT ?? ".");
const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const MAP_COMMENT = /\/\/[#@] ?sourceMappingURL=(\S+)/g;
const NOT_OWN = /^\.\.\/|^\.stepwatch-probes\/|(^|\/)node_modules\//;
const CODE = /\.[cm]?[jt]sx?$/;

const fileOf = (url) => (url.startsWith("file:") ? fileURLToPath(url) : url.replace(/\?.*/, ""));

// Gives the path from the project's root of a file or its URL, if it is one of the project's own.
function projectPath(url) {
  const path = url ? relative(ROOT, resolve(fileOf(url))) : "";
  return NOT_OWN.test(path) ? "" : path;
}

function textOf(file) {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

function lineStarts(text) {
  return [0, ...[...text.matchAll(/\r\n?|[\n\u2028\u2029]/g)].map((end) => end.index + end[0].length)];
}

function sourceMap(source, file) {
  const url = [...source.matchAll(MAP_COMMENT)].pop()?.[1];
  if (!url) return null;
  const isInline = url.startsWith("data:");
  const home = isInline ? file : resolve(dirname(file), url);
  const text = isInline ? `${Buffer.from(url.split(",").pop(), "base64")}` : textOf(home);
  const map = text && JSON.parse(text);
  if (!map?.mappings) return null;
  const folder = resolve(dirname(home), fileOf(map.sourceRoot || "."));
  const named = (name) => projectPath(resolve(folder, fileOf(`${name}`.replace(/^webpack:\/\/[^/]*\//, ""))));
  return { mappings: map.mappings, paths: map.sources.map(named) };
}

// Gives, by a source's index and then by its line, each mapped column with its offset in the script.
function decode(mappings, source) {
  const starts = lineStarts(source);
  const found = [];
  const fields = [0, 0, 0, 0, 0];
  mappings.split(";").forEach((segments, row) => {
    fields[0] = 0;
    for (const segment of segments.split(",")) {
      let [count, value, shift] = [0, 0, 0];
      for (const sign of segment) {
        const digit = BASE64.indexOf(sign);
        value += (digit & 31) << shift;
        shift += 5;
        if (digit & 32) continue;
        fields[count++] += value & 1 ? -(value >> 1) : value >> 1;
        value = shift = 0;
      }
      const [generated, index, line, column] = fields;
      if (count >= 4) ((found[index] ??= [])[line + 1] ??= []).push([column, starts[row] + generated]);
    }
  });
  return found;
}

function mappedOffset(lines, number, column) {
  const after = (lines?.[number] ?? []).filter((mapped) => mapped[0] >= column);
  return after.sort((one, other) => one[0] - other[0] || one[1] - other[1])[0]?.[1];
}

// Gives how far a file's text lies into a script that wraps it; nothing if it was rewritten.
function shiftOf(text, source) {
  const second = text.indexOf("\n") + 1; // A first line with `#!` or a byte-order mark may be gone.
  const found = source.indexOf(text.slice(second));
  if (found >= 0 && text.length > second) return found - second;
  if (source.includes(text)) return source.indexOf(text);
  return source.startsWith("\n\n//# sourceURL=", text.length) ? 0 : undefined; // Its types are blanked.
}

function hasRun(functions, offset) {
  let innermost;
  for (const { ranges } of functions) {
    if (offset < ranges[0].startOffset || offset >= ranges[0].endOffset) continue;
    for (const range of ranges) {
      if (offset < range.startOffset || offset >= range.endOffset) continue;
      const size = range.endOffset - range.startOffset;
      if (!innermost || size <= innermost.size) innermost = { size, count: range.count };
    }
  }
  return innermost?.count > 0;
}

class Scripts {
  constructor(wanted, ask, tell) {
    Object.assign(this, { wanted, ask, tell, known: new Map() });
  }

  // Gives the wanted lines that have run, by path, and the files in which anything has.
  read(counts) {
    const lines = new Map();
    const entered = new Set();
    for (const script of counts) {
      if (!this.known.has(script.scriptId)) this.known.set(script.scriptId, this.describe(script));
      const { paths, places } = this.known.get(script.scriptId);
      const running = script.functions.filter(({ ranges }) => ranges.some((range) => range.count));
      if (running.length) paths.forEach((path) => entered.add(path));
      for (const { path, line, offset } of running.length ? places : []) {
        if (!hasRun(script.functions, offset)) continue;
        if (running.some((each) => !each.isBlockCoverage && each.functionName && hasRun([each], offset))) {
          this.tell("gap", path, "it was loaded before the watching began");
        } else lines.set(path, (lines.get(path) ?? new Set()).add(line));
      }
    }
    return { lines, entered };
  }

  // Gives the files that a script was made from, and the offset in it of each wanted line.
  describe(script) {
    const path = /^(file:|\/)/.test(script.url) ? projectPath(script.url) : "";
    if (path && !CODE.test(path)) this.tell("opened", path, "");
    if (!CODE.test(path)) return { paths: [], places: [] };
    const file = resolve(ROOT, path);
    const text = textOf(file);
    const isBuilt = !this.wanted.has(path) && text.includes("sourceMappingURL=");
    const source = this.wanted.has(path) || isBuilt ? this.sourceOf(script, text) : "";
    const map = sourceMap(source, file);
    // A transformer may name the one file that it was given from any folder.
    if (map?.paths.length === 1 && !isBuilt) map.paths = [path];
    const paths = map?.paths.filter(Boolean) ?? [path];
    this.tell("loaded", ...paths);
    return { paths, places: map ? this.mappedPlaces(map, source) : this.places(path, text, source) };
  }

  sourceOf(script, text) {
    const whole = script.functions[0]?.ranges[0];
    if (whole?.startOffset === 0 && whole.endOffset === text.length) return text;
    if (!this.isDebugging) {
      // It stays on, since to turn it off would drop the counts.
      this.ask("Debugger.enable", { maxScriptsCacheSize: 0 });
      this.ask("Debugger.setSkipAllPauses", { skip: true });
      this.isDebugging = true;
    }
    return this.ask("Debugger.getScriptSource", { scriptId: script.scriptId })?.scriptSource ?? "";
  }

  places(path, text, source) {
    if (!this.wanted.has(path)) return [];
    const shift = shiftOf(text, source);
    if (shift === undefined) {
      this.tell("gap", path, "it is compiled with no source map");
      return [];
    }
    const starts = lineStarts(text);
    const offsetOf = (line) => shift + starts[line.number - 1] + line.column;
    return this.wanted.get(path).map((line) => ({ path, line, offset: offsetOf(line) }));
  }

  mappedPlaces(map, source) {
    if (!map.paths.some((path) => this.wanted.has(path))) return [];
    const mapped = decode(map.mappings, source);
    return map.paths.flatMap((path, index) =>
      (this.wanted.get(path) ?? []).flatMap((line) => {
        const offset =
          mappedOffset(mapped[index], line.number, line.column) ??
          mappedOffset(mapped[index], line.first, line.firstColumn);
        return offset === undefined ? [] : [{ path, line, offset }];
      }),
    );
  }
}

module.exports = { CODE, projectPath, Scripts };
