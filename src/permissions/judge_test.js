import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Roots } from "../workspace/roots.ts";
import { commandAction } from "./action.ts";
import { judge } from "./judge.ts";
import { Territory } from "./territory.ts";

const territory = new Territory(new Roots(import.meta.dirname, []), { packageDir: "/none", resources: { skills: [] } });
const judged = (line, tool = "bash") => judge(commandAction(territory, tool, line), "standard");

Deno.test("plain reads count as reads, alone or piped", () => {
  for (
    const line of [
      "ls -la src",
      "rg -n 'a b' src | head -20",
      "git status --short",
      "git log --oneline -5",
      'find . -name "*.ts"',
      "cat a | sort -r | wc -l",
    ]
  ) {
    assert.equal(judged(line).risk, "read", line);
  }
});

Deno.test("a redirect, an expansion, an outside path or an option that writes or runs makes a read a command", () => {
  for (
    const line of [
      ...[
        "ls > x",
        "cat < /etc/passwd",
        "cat <<E\nx\nE",
        "ls; rm x",
        "ls && ls",
        "ls &",
        "ls\nrm x",
        "(ls)",
        "ls | sh",
        "X=1 ls",
        "./ls",
        "ls 'a",
        "",
        "time ls",
      ],
      ...[
        "ls $HOME",
        'echo "$(rm x)"',
        "echo `rm x`",
        "cat ~/x",
        "cat *",
        "cat {a,/etc/passwd}",
        "cat <(rm x)",
        "cat $'\\x2fetc'",
        "cat a=~/x",
      ],
      ...[
        "cat /etc/passwd",
        "cat ../x",
        "cat '/etc'/passwd",
        "cat \\/etc/passwd",
        "grep -f/etc/passwd a",
        "grep -R x .",
        "rg --ignore-file=/x a",
        "head -n/x",
      ],
      ...[
        "find . -delete",
        "find . -exec rm x ';'",
        "find -L .",
        "sort -o x a",
        "sort -ro x a",
        "sort --out=x a",
        "sort --compress-program=sh a",
        "rg --pre sh a",
        "rg -z a",
      ],
      ...[
        "git push",
        "git -c core.pager=sh log",
        "git diff --output=x",
        "git diff --ext-diff",
        "git diff --no-index a b",
        "git log --show-signature",
        "git branch -D x",
        "git show HEAD:../a",
        "git diff -- :/",
      ],
    ]
  ) assert.equal(judged(line).risk, "other", line);
  assert.equal(judged("ls src", "powershell").risk, "read");
  assert.equal(judged("ls a,C:\\x", "powershell").risk, "other");
});

Deno.test("an approval names the program and subcommand only when they tell what will run", () => {
  for (
    const [line, keys] of [
      ["npm test -- --watch", ["command npm test …"]],
      ["git add . && git commit -m x | cat", ["command git add …", "command git commit …"]],
      ["python -c 'print(1)'", ["command python -c 'print(1)'"]],
      ["sudo npm test", ["command sudo npm test"]],
      ["/bin/bash run.sh x", ["command /bin/bash run.sh x"]],
      ["git config a b", ["command git config a b"]],
      ["rm log -rf src", ["command rm log -rf src"]],
      ["python a.py b", ["command python a.py b"]],
      ["uv run pytest", ["command uv run pytest"]],
      ["rg TODO --pre rm", ["command rg TODO --pre rm"]],
      ["git diff --output=a", ["command git diff --output=a"]],
      ["npm test > out", ["line npm test > out"]],
      ["cp a /etc/x", ["line cp a /etc/x"]],
    ]
  ) assert.deepEqual(judged(line).approval.keys, keys);
});

Deno.test("no line makes the parser throw, and none that also runs rm is a read", async () => {
  const noise = fc.array(fc.constantFrom(..."ab -|&;()<>$`{}[]*?~=!\\\n\"'#"), { maxLength: 12 }).map((parts) =>
    parts.join("")
  );
  await fc.assert(
    fc.property(noise, fc.constantFrom(";", "&&", "|", "\n", "&"), (text, joint) => {
      judged(text);
      assert.equal(judged(`ls ${joint} rm x ${text}`).risk, "other");
    }),
    { seed: 2027, numRuns: 3000 },
  );
});
