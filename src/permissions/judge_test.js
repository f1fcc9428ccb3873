import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Roots } from "../workspace/roots.ts";
import { commandAction } from "./action.ts";
import { judge } from "./judge.ts";
import { Territory } from "./territory.ts";

const pi = { packageDir: "/none", resources: { skills: [] } };
const territory = new Territory(new Roots(import.meta.dirname, []), pi, { agentDir: "/none" });
const situation = { mode: "standard", rules: [], remembered: [], sandbox: false };
const judged = (command, tool = "bash") => judge(commandAction(territory, tool, { command }), situation);
const lines = (text) => text.trim().split(/\n\s*/).map((line) => line.replaceAll("⏎", "\n"));
const notOfRisk = (risks, text) => lines(text).filter((line) => !risks.includes(judged(line).risk));

Deno.test("reads count as reads, however they are joined", () => {
  const reads = String.raw`
    ls -la commands
    rg -n 'a b' commands | head -20
    git status --short && git log --oneline -5
    git -C commands branch --show-current; git branch -a --contains HEAD; git tag -l 'v*'
    find . -name "*.ts" -path '/x/*' 2>/dev/null | sort -r | wc -l
    cd commands && grep -rn "/api" . --include="*.ts" 2>&1 || true
    cd commands⏎cat ../judge.ts
    grep -A 5 -e /etc/passwd judge.ts
    cat *.ts commands/{sed,words}.ts < judge.ts > /dev/null
    sed -n '1,20p;/a[/]b/,$p' judge.ts | sed -E 's|a|w x|g' | cut -d/ -f1
    awk -F: '$1 == 2 || /x/ { print NR": "$0 }' judge.ts
    for f in *.ts; do echo "== $f"; head -1 "$f"; done
    (cd commands; ls); dir=commands; ls $dir
    sleep 1 && date +%F && echo "$?"`;
  assert.deepEqual(notOfRisk(["read"], reads), []);
  assert.equal(judged("ls commands", "powershell").risk, "read");
  assert.equal(judged("ls a,C:\\x", "powershell").risk, "other");
});

Deno.test("a path outside, wherever it hides, makes a line more than a read", () => {
  const outside = String.raw`
    cat /etc/passwd
    cat ../x
    cat '/etc'/passwd
    cat \/etc/passwd
    cat {a,/etc/passwd}
    cat $'\x2fetc'
    cat ~/x
    cat a=~/x
    cat ../*
    cat .*/x
    cat < /etc/passwd
    ls $HOME
    cd .. && ls
    cd; ls
    cd - && ls
    cd $X; ls
    cd nowhere; cat ../x
    false && cd commands; cat ../x
    cd commands | cat ../x
    rm -r commands; cd commands; cat ../x
    f=a; true || f=/etc/passwd; cat $f
    for f in a /etc/passwd; do cat $f; done
    f='a /etc/passwd'; cat $f
    grep -e x /etc/passwd
    grep --rege=x /etc/passwd
    grep -f/etc/passwd a
    grep -A1 x /etc/passwd
    rg --files /etc
    rg --ignore-file=/x a
    sed -n p /etc/passwd
    head -n/x
    git -C .. status
    git show HEAD:../a
    git diff -- :/
    mv commands moved; cat moved/link`;
  assert.deepEqual(notOfRisk(["read_outside", "other"], outside), []);
});

Deno.test("what runs or writes something else is neither a read nor an edit", () => {
  const others = String.raw`
    ls | sh
    X=1 ls
    PATH=. ; ls
    for PATH in .; do ls; done
    export PATH=.; ls
    ./ls
    ls 'a
    echo "$(frob)"
    cat <(frob)
    cat <<E⏎$(frob)⏎E
    echo $((x))
    [ -v 'a[$(frob)]' ]
    printf -v PATH .
    ls() { frob; }; ls
    ls > /dev/tcp/example.com/80
    ls > ../x
    ls >& ../x
    ls > $X
    grep -R x .
    find . -delete
    find . -exec rm x ';'
    find -L .
    sort -o x a
    sort -ro x a
    sort --out=x a
    sort --compress-program=sh a
    uniq a b
    date -s now
    rg --pre sh a
    rg -z a
    sed 'w x' a
    sed -n 's/a/b/w x' a
    sed 's/a/b/e' a
    sed '1e frob' a
    sed -e p -e 'r /etc/passwd' a
    sed -f script a
    sed -i'../*' p a
    sed -i.bak --follow-symlinks p a
    awk 'BEGIN { system("frob") }'
    awk '{ print > "x" }' a
    awk -f script a
    jq -n env
    rm -r ..
    rm --no-preserve-root a
    cp -s a b
    cp a ./-delete
    mv a .git
    git push
    git -c core.pager=sh log
    git diff --output=x
    git diff --ext-diff
    git diff --no-index a b
    git log --show-signature
    git grep -Ofrob x
    git branch new
    git branch -v new
    git branch -D x
    git branch --list -D x
    git tag -a v1
    git stash
    git reflog expire --all
    git remote remove origin`;
  assert.deepEqual(notOfRisk(["other"], others), []);
  assert.equal(judged("").risk, "other");
});

Deno.test("an approval leaves out only the words that are known not to matter", () => {
  for (
    const [line, keys] of [
      ["cd commands && npm test -- a.test.ts 2>&1 | tail", ["npm test"]],
      ["git add . && git commit -am x | cat", ["git add", "git commit"]],
      ["git commit --amend -m x", ["git commit --amend"]],
      ["git tag -d v1", ["git tag -d v1"]],
      ["./gradlew :app:test --tests A", ["./gradlew"]],
      ["./gradlew build publish", ["./gradlew publish"]],
      ["CI=1 frob run 'a b'", ["CI=1 frob run 'a b'"]],
      ["cd commands && python ../judge.ts", ["python judge.ts"]],
      ["cd commands && git clean -fd", ["cd commands && git clean -fd"]],
      ["npm test > log", ["> <files>", "npm test"]],
      ["rm a", ["rm <files>"]],
      ["cp a /etc/x", ["cp a /etc/x"]],
    ]
  ) assert.deepEqual(judged(line).approval.keys, keys.map((key) => `command ${key}`), line);
  assert.deepEqual(judged("frob $X").approval.keys, ["line frob $X"]);
});

Deno.test("no line makes the parser throw, and none that also runs an unknown program is a read", async () => {
  const noise = fc.array(fc.constantFrom(..."ab -|&;()<>$`{}[]*?~=!\\\n\"'#"), { maxLength: 12 }).map((parts) =>
    parts.join("")
  );
  await fc.assert(
    fc.property(noise, fc.constantFrom(";", "&&", "|", "\n", "&"), (text, joint) => {
      for (const program of ["", "sed ", "cd ", "cp a "]) judged(program + text);
      assert.equal(judged(`ls ${joint} frob x ${text}`).risk, "other");
    }),
    { seed: 2027, numRuns: 3000 },
  );
});
