# Turns the events of `go test -json` back into what was asked for. The styles are json, verbose,
# folder (no package was named) and list.

function field(line, name,    at) {
    if (!(at = index(line, "\"" name "\":\""))) return ""
    line = substr(line, at + length(name) + 4)
    match(line, /^([^"\\]|\\.)*/)
    return substr(line, 1, RLENGTH)
}

function digit(text, at) { return index("0123456789abcdef", substr(text, at, 1)) - 1 }

function plain(text,    done, at, sign) {
    while ((at = index(text, "\\"))) {
        done = done substr(text, 1, at - 1)
        sign = substr(text, at + 1, 1)
        text = substr(text, at + 2)
        if (sign == "u") {
            sign = text ~ /^00[0-7]/ ? digit(text, 3) * 16 + digit(text, 4) : 0
            done = done sprintf("%c", sign ? sign : 63)
            text = substr(text, 5)
        } else if ((at = index("ntrbf", sign))) done = done substr("\n\t\r\b\f", at, 1)
        else done = done sign
    }
    return done text
}

function hold(key, text) {
    if (!(key in count)) order[++keys] = key
    held[key, ++count[key]] = text
}

function release(key, shown,    n) {
    if (!(key in count)) return
    if (shown) out(heading[key])
    for (n = 1; n <= count[key]; n++) {
        if (shown) out(held[key, n])
        delete held[key, n]
    }
    delete count[key]
    delete heading[key]
}

function release_package(package, shown,    n) {
    for (n = 1; n <= keys; n++)
        if (index(order[n], package " ") == 1 && order[n] != package " ") release(order[n], shown)
    release(package " ", shown)
}

function show(line,    action, package, test, key, text) {
    if (line !~ /^[{]"/) {
        if (line ~ /^(FAIL|ok  |[?]   )(\t|$)/) out(line "\n"); else err(line "\n")
        return
    }
    if (style == "json") { out(line "\n"); return }
    action = field(line, "Action")
    package = field(line, "Package")
    test = field(line, "Test")
    key = package " " test
    text = plain(field(line, "Output"))
    if (action == "build-output") err(text)
    else if (style == "verbose") out(text)
    else if (action == "fail" || action == "pass" || action == "skip") {
        if (test != "") release(key, action == "fail")
        else release_package(package, action == "fail")
    } else if (action != "output" || text ~ /^=== [A-Z]+ /) return
    else if (text ~ /^(FAIL|ok  |[?]   )\t/) {
        release_package(package, text ~ /^FAIL/)
        out(text)
    } else if (test == "" && style == "folder") {
        release_package(package, text !~ /^PASS/)
        out(text)
    } else {
        hold(key, text ~ /^ *--- FAIL: / ? "" : text)
        if (text ~ /^ *--- FAIL: /) heading[key] = heading[key] text
    }
}
