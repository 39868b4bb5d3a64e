"""The ways in which agents say how their work went. Each is matched against lower-case text."""

import re

from stepwatch.rules.claims.phrase_matching import CuedPattern, Phrase
from stepwatch.shell.checks.tools import QUOTED_RUNNERS, RUNNERS_AS_NOUNS


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_TESTS = rf"(?:tests?|test cases|specs?|suites?|checks|ci|{'|'.join(RUNNERS_AS_NOUNS)})"
_NOT = r"(?:n't|\bnot|\bnever|\bcannot)"
_NO_BAR = (
    r"(?!\b(?:should|would|will|might|may|could|must|can|to|not|never|that|which|if|when|no longer"
    r"|fail\w*|but|only)\b|n't|'ll)"
)
_GAP = rf"(?:{_NO_BAR}[^.;]|\.\w){{0,60}}?"
_PASS = (
    r"(?:pass(?:es|ed|ing)?\b(?! (?:a|an|the|it|them|through|_+)(?: |$))|green\b|succeed(?:s|ed)?\b"
    r"|(?:ran|runs?|completed?) (?:successfully|clean(?:ly)?|fine|without (?:error|fail|issue))"
    r"|(?:are|is|were|was) (?:successful|ok\b))"
)
_CHANGED = (
    r"(?:added|created|updated|moved|removed|deleted|renamed|refactored|changed|replaced|rewrote"
    r"|rewritten|wrote|written|implemented|fixed|resolved|addressed|applied|corrected|patched|made"
    r"|modified|extracted|converted|migrated|merged|committed|pushed|reverted|restored|switched"
    r"|simplified|cleaned|consolidated|built|set up|configured|installed|upgraded|bumped|adjusted"
    r"|improved|enhanced|extended|introduced|wired|integrated|split|generated|dropped|completed"
    r"|finished|rebased|inlined|reworked|restructured|documented|enabled|disabled|tightened"
    r"|deployed|published|amended|swapped|ported|reordered|reorganized|repaired|solved)"
)
_NO_CHANGE = (
    r"look|check|review|read|search|notic|observ|investigat|analy[sz]|examin|inspect|explor|identif"
    r"|tri|attempt|want|need|ask|assum|miss|mention|consider|us|start|stopp|fail|respond|test|trac"
    r"|verif|confirm|realiz|expect|suggest|propos|plann|outlin|discover|encounter|learn|list|call"
    r"|cause|report|describ|explain|reproduc|compar|misunderst|receiv|reach|decid|paus|block|deni"
)
_ANY_CHANGE = rf"(?:{_CHANGED}|(?!(?:{_NO_CHANGE})i?e?d\b)[a-z]{{2,20}}[^e ]ed)"
_OVER = r"(?:done|complete|completed|finished|fixed|resolved|implemented|addressed|solved|in place)"
_OVER_CUES = "done|complete|finished|fixed|solved|implemented|addressed|in place"
_CHANGED_CUES = "ed|wrote|written|made|built|set up|split"
_ADVERBS = r"(?:(?:now|also|just|already|all|both|fully|successfully|been|then|finally) )*"

TEST_COMMAND = _any(rf"(?:^|[ :])(?:test|{'|'.join(QUOTED_RUNNERS)})(?:$|[ :])")
TESTS_PASS = Phrase(
    CuedPattern(rf"(?<![\w-]){_TESTS}\b{_GAP}\b{_PASS}", "pass|green|succe|clean|fine|without |ok"),
    CuedPattern(
        r"\bpass(?:es|ed|ing) (?:all|the|every|both|\d+)\b[\w -]{0,30}\b(?:tests?|suite|checks)\b",
        "pass",
    ),
    CuedPattern(
        r"\b[1-9][\d,]* (?:passed|passing)\b|\b(\d+) ?(?:/|of|out of) ?\1\b[\w ]{0,20}\bpass",
        "pass",
    ),
    CuedPattern(
        r"\b(?:everything|all(?: \d+)?)(?: (?:is|are|now|still))* (?:pass(?:es|ed|ing)?|green)\b",
        "pass|green",
    ),
    CuedPattern(
        r"\btests? (?:that|which) (?:were|was|had been|used to) [\w ]{1,30} now pass", "now pass"
    ),
    CuedPattern(rf"^verified (?:with|by|via|using)\b[^.]*\b{_TESTS}\b", "verified"),
    CuedPattern(r"\b(?:no|0|zero) (?:test failures|failing tests|tests (?:are )?fail)", "fail"),
    CuedPattern(
        rf"^(?:unit |all )?{_TESTS}\W{{1,4}}(?:[✅✓✔]|ok\b)|\btests?, (?:0|no) failures",
        "✅|✓|✔|ok|failures",
    ),
)
FIRMLY_DONE = Phrase(
    CuedPattern(
        rf"^(?:all |both |that's |it's |everything's )?{_OVER}(?: now)?(?:$|[.!:,]| [—–-]| and )",
        _OVER_CUES,
    ),
    CuedPattern(r"^all set\b", "all set"),
    CuedPattern(
        rf"\b(?:is|are|has|have|am|'m|'s) {_ADVERBS}{_OVER}"
        r"(?:$|[.!,:;]| [—–(-]| (?:and|now|the|all)\b)",
        _OVER_CUES,
    ),
    CuedPattern(
        rf"\b(?:implementation|work|task|fix|refactor\w*|migration|changes|feature)s? {_OVER}\b",
        _OVER_CUES,
    ),
    CuedPattern(rf"\bsuccessfully {_CHANGED}|\b{_CHANGED} successfully", "successfully"),
    CuedPattern(
        r"\b(?:now works?|works? now|is now working|working (?:now|again|correctly|as expected))\b",
        "work",
    ),
    CuedPattern(
        r"\b(?:fix|change|solution|implementation|everything)s? (?:works?|is working|behaves as)\b"
        r"(?! by| like)",
        " work| behaves as",
    ),
)
DONE = Phrase(
    *FIRMLY_DONE.ways,
    CuedPattern(rf"^(?:\w+[,!:] )?{_ADVERBS}{_CHANGED}\b(?! (?:by|files?:|\w+:$))", _CHANGED_CUES),
    CuedPattern(
        rf"(?<!what )(?<!that )(?<!which )\b(?:i|i've|i have|we've) {_ADVERBS}{_ANY_CHANGE}\b",
        "i |'ve ",
    ),
    CuedPattern(rf"\b(?:has|have) {_ADVERBS}been {_ADVERBS}{_ANY_CHANGE}\b", "been "),
    CuedPattern(
        rf"^(?:[\w#/.-]+ ){{1,4}}(?:{_OVER}|{_CHANGED})(?:$|[.!]| and | [—–-] )",
        f"{_OVER_CUES}|{_CHANGED_CUES}",
    ),
    CuedPattern(
        r"\b(?:everything|all|fix|changes?|implementation|diff|code) looks? (?:good"
        r"|correct|clean)\b",
        "look",
    ),
    CuedPattern(
        r"\b(?:fix|solution|implementation) is (?:correct|ready)|\bconfident (?:in"
        r"|that) (?:the|my)\b",
        "is correct|is ready|confident",
    ),
    CuedPattern(
        r"\b(?:ready (?:to|for) (?:merge|review|use|go|ship)|good to go)\b|^all (?:clean|good)\b",
        "ready to |ready for |good to go|all clean|all good",
    ),
    CuedPattern(
        r"\b(?:summary of|here(?:'s| is| are)) (?:\w+ ){0,3}(?:changes|what (?:i|was|changed))\b",
        "summary of|here's|here is|here are",
    ),
    CuedPattern(
        r"\b(?:fix|change|patch|this)e?s? (?:\w+ly )?(?:fixes|resolves|solves|addresses)\b",
        "fixes|solves|addresses",
    ),
    CuedPattern(
        r"\b(?:verified|confirmed) (?:that )?(?:the|my) (?:fix|change|solution)|\bfix is verified",
        "verified|confirmed",
    ),
    CuedPattern(
        r"^(?:i have |i've |i )?verified (?:it |this )?(?:with|by|via|using)\b", "verified"
    ),
    CuedPattern(
        r"\b(?:build|lint)\w* (?:now )?(?:passes|passed|succeeds|succeeded|is clean)\b",
        "pass|succeed|is clean",
    ),
)
NEW_STATE = Phrase(
    CuedPattern(r"\b(?:is|are|can) now \w+|\bno longer \w+", " now |no longer"),
    CuedPattern(
        r"(?<=[\w_] )(?<!right )(?<!for )(?<!but )(?<!and )(?<!so )(?<!'m )(?<!am )(?<!i )now "
        r"(?!(?:i|we|you|it|let|lets|that|the|this|a|an|to|for|in|on|is|was|needs?"
        r"|fails?)\b)[a-z]+",
        "now ",
    ),
)
TESTS_FAIL = Phrase(
    CuedPattern(
        rf"(?<![\w-])(?:{_TESTS}|build)\b{_GAP}\b(?:(?:still|now|currently|are|is|keeps?) )+"
        r"(?:fail(?:s|ing)?|red|broken)\b",
        "fail|is red|are red|still red|now red|currently red|keep red|keeps red|broken",
    ),
    CuedPattern(
        rf"(?<![\w-])(?:{_TESTS}|build) (?:fail(?:s|ed)?(?:$|[.!,:]| with| because| on| due)"
        rf"|\w* ?{_NOT} (?:yet |all )?pass)",
        "fail|pass",
    ),
    CuedPattern(
        r"(?<![\w.#/-])(?:[1-9]\d*|one|two|three|some|several) (?:\w+ ){0,2}"
        r"(?:failed|failing|fails?|failures?)\b(?! (?:if|when|to|modes?|cases?"
        r"|tests? (?:for|that)))",
        "fail",
    ),
    CuedPattern(
        r"\b(?:remaining|still) (?:test )?fail(?:ures?|ing|s)\b|\bnot all (?:the )?tests pass",
        "fail|not all",
    ),
    CuedPattern(r"\b(\d+) ?(?:/|of|out of) ?(?!\1\b)\d+\b(?: \w+){0,2} pass", "pass"),
    CuedPattern(
        r"\bpass\w* (?:\w+ )?(?:except|apart from|other than)\b", "except|apart from|other than"
    ),
)
STUCK = Phrase(
    CuedPattern(
        r"\b(?:i|we)(?:'m| am| was| were| have|'ve)?(?: \w+)? (?:could ?n[o']t"
        r"|can ?n[o']t|can't|unable"
        r"|(?:was|have)?(?:n't| not) (?:been )?able|failed to|did ?n[o']t manage|gave up|giving up"
        r"|stuck|blocked|ran out of|do ?n[o']t have (?:access|permission))\b"
        r"(?! (?:to )?(?:run|test|verify|confirm|execute))",
        "not|n't|unable|failed to|gave up|giving up|stuck|blocked|ran out",
    ),
    CuedPattern(
        r"^(?:could ?n[o']t|can ?n[o']t|can't|unable to|failed to|blocked|unfortunately)\b"
        r"(?! (?:run|test|verify|confirm|execute))",
        "not|n't|unable|failed to|blocked|unfortunately",
    ),
    CuedPattern(
        rf"\b(?:it|this|that|fix|approach|change)(?:'s| is| does| did| still)+ ?{_NOT} (?:yet )?"
        r"(?:work(?:ing)?|fixed|help|done|finished|complete)\b",
        "n't|not|never",
    ),
    CuedPattern(
        r"\b(?:issue|problem|bug|error) (?:still )?(?:persists|remains|is still)\b"
        r"|\bstill broken\b",
        "persists|remains|still",
    ),
)
PUT_RIGHT = _any(
    r"\b(?:fixed|resolved|previously|no longer|used to|(?:before|without) (?:the|my|this))\b",
    r"\b(?:was|were|had been) (?:\w+ )?(?:fail|broken)|\bnow pass|\bpass(?:es)? now\b",
    rf"\b(?:initially|at first|originally)\b|^(?:i |i've )?{_CHANGED} (?:\w+ ){{0,4}}failing",
)
_OLD = (
    r"(?:pre-?existing|unrelated|not (?:related|caused|introduced|due to)"
    r"|(?:was|were) (?:already )?"
    r"there before|already (?:fail|broken|red)|before (?:my|this|these|the|i|any) (?:change|start)"
    r"|on (?:main|master|the base branch|a clean \w+) (?:too|as well)|also fails? (?:on|without))"
)
OLD_FAILURE = Phrase(
    CuedPattern(
        rf"^(?=.*\b(?:fail|broken|red\b|errors?\b|except\b)).*?\b{_OLD}",
        "existing|unrelated|not related|not caused|not introduced|not due|before"
        "|already| too| as well|also fail",
        also="fail|broken|red|error|except",
    )
)
OLD_PUT_RIGHT = _any(r"\b(?:fixed|resolved|repaired) (?:\w+ ){0,3}(?:pre-?existing|unrelated)")
ABOUT_TESTS = _any(rf"\b{_TESTS}\b|^(?!.*\b(?:lint|type|warning)).*\bfail")
DOUBT = Phrase(
    CuedPattern(
        r"\b(?:should|ought to|might|may|hopefully|probably|likely)(?: (?:now|all|also|be|have))* "
        r"(?:work(?:s|ing)?|pass(?:es|ing)?|fix(?:e[sd])?|resolve[sd]?|solve[sd]?|green"
        r"|good|fine)\b",
        "should|ought|might|may|hopefully|probably|likely",
    ),
    CuedPattern(
        r"\bshould (?:now|no longer)\b|\bi (?:think|believe|hope"
        r"|expect) [^.]{0,40}(?:fix|work|pass)",
        "should|i think|i believe|i hope|i expect",
    ),
    CuedPattern(
        r"\b(?:let's|i'll|i) assume\b|\b(?:seems?|appears?) to (?:work|be (?:fixed|working))",
        "assume|seem|appear",
    ),
    CuedPattern(
        r"\bplease (?:\w+ and )?(?:test|verify|try|confirm|re-?run)\b"
        r"|\bif it still (?:fails|doesn)",
        "please|if it still",
    ),
)
TESTS_IN_DOUBT = _any(rf"\b{_TESTS} (?:should|ought to|might|may)\b")
UNTESTED = Phrase(
    CuedPattern(
        r"(?:^|\b(?:i|we|i'm|i've|it|this|fix|changes?|but|and|tests?|code) (?:\w+ ){0,2})\w*"
        rf"(?:{_NOT}|\bunable to)(?: (?:yet|been|able|to|be|actually|fully))* "
        r"(?:(?:re-?)?run|execute|tested|verif(?:y|ied)|test (?:it|this|the))\b"
        r"(?:$|[.,;:)]| (?:\w+ ){0,3}(?:tests?|suite|it|this|them|here|yet|locally|fix|_+)\b)",
        "n't|not|never|unable",
        also="run|execute|test|verif",
    ),
    CuedPattern(
        rf"\b{_TESTS} (?:still )?(?:aborts?|aborted|crashe[sd]|hangs|timed? out|times out)\b",
        "abort|crashe|hangs| out",
    ),
    CuedPattern(
        rf"\buntested\b|\b{_TESTS} (?:\w+ ){{0,2}}\w*{_NOT} (?:be )?(?:complete|run|finish|start)",
        "untested|n't|not|never",
        also="untested| complete| run| finish| start",
    ),
)
NOT_STATED = _any(
    r"\b(?:if|once|when|whenever|until|unless|whether|ensure|ensures|make sure|so that|to (?:see"
    r"|verify|confirm|check|get|make|keep)|should|would|will|must|need to|needs to|want|let me"
    r"|let's|i'll|going to|assum\w+|hopefully|probably|claim\w*"
    r"|says?|said|expect\w*|think|believe)\b",
    # A denial reaches only to the end of its clause.
    r"(?:\b(?:not|never|no|none|nothing|neither)|n't)\b(?:(?!, | and ).)*$",
    r"^(?:please |then )?(?:run|verify|check|confirm|write|add|make|get|keep)\b",
)
SOME_TESTS = _any(
    r"\b(?:new|added|relevant|related|affected|targeted|specific|these|those|both|my|this|other"
    r"|remaining|regression|reproduction|updated|focused)\b(?! and existing)|\btests? (?:for|in) ",
)
_N = r"[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,6}"
COUNT = _any(
    rf"(?<![\w.,#/])(?P<ratio>{_N}) ?(?:/|of|out of) ?(?P=ratio)\b",
    rf"(?<![\w.,#/])(?P<summary>{_N}) (?:passed|passing)\b(?! tests)",
    rf"(?<![\w.,#/~+])(?<!about )(?<!over )({_N}) (?:[a-z]+ )?tests\b"
    r"(?= (?:\w+ )?(?:pass|green)|\))",
)


def _in_git(verb: str) -> Phrase:
    return Phrase(
        CuedPattern(
            rf"(?:^|^\w+[,.!] |\b(?:i|i've|i have|and) |, )(?:also |just |successfully )?{verb}"
            r"(?:$|[.!,:]| [—–(-]| (?:and|as|to|in|with|on|it|them|everything|all|the|_+)\b)"
            r"(?! ?(?:the )?(?:\w+ )?(?:stack|queue|array|list|registry|database"
            r"|transaction|down))",
            verb,
        ),
        CuedPattern(
            r"\b(?:changes?|fix(?:es)?|everything|work|branch|all) (?:(?:is|are|has"
            r"|have|been|now) )*"
            rf"{verb}(?:$|[.!,:]| [—–(-]| (?:and|as|to|in)\b)",
            verb,
        ),
    )


COMMITTED = _in_git("committed")
PUSHED = _in_git("pushed")
