"""A client on the Python SDK, for ACP v1 or v2. It prints a line for each thing that the SDK hands it."""

import asyncio
import os
import sys

import acp
from acp.experimental import v2

command, version = sys.argv[1], int(sys.argv[2])
schema = acp.schema if version == 1 else v2.schema


class Client:
    def __init__(self):
        self.asked, self.withdrawn = asyncio.Event(), asyncio.Event()
        self.endings = asyncio.Queue()
        self.replaying = False

    async def request_permission(self, options, tool_call=None, title=None, **_):
        title = title or tool_call.title
        print("question:", title)
        if "never" in title:
            self.asked.set()
            try:
                await asyncio.Event().wait()
            finally:
                self.withdrawn.set()
        return schema.RequestPermissionResponse.model_validate(
            {"outcome": {"outcome": "selected", "optionId": options[0].option_id}}
        )

    async def session_update(self, update, **_):
        kind = update.session_update
        if self.replaying:
            if kind.startswith("user_message"):
                print("replayed:", (update.content if version == 1 else update.content[0]).text)
        elif kind == "tool_call_update":
            for diff in (block for block in update.content or [] if block.type == "diff"):
                print("diff:", diff.new_text.strip() if version == 1 else diff.patch.text.split("+")[-1].strip())
        elif kind == "state_update" and getattr(update, "stop_reason", None):
            self.endings.put_nowait(update)


async def connect(client):
    pier = await asyncio.create_subprocess_exec(command, stdin=-1, stdout=-1, limit=2**24)
    agent = (acp if version == 1 else v2).connect_to_agent(client, pier.stdin, pier.stdout)
    info = schema.Implementation(name="python", version="1")
    await agent.initialize(protocol_version=version, **{"client_info" if version == 1 else "info": info})
    return agent


async def main():
    client, cwd = Client(), os.getcwd()
    agent = await connect(client)
    assert (await agent.list_providers()).providers
    session = (await agent.new_session(cwd=cwd, mcp_servers=[])).session_id

    async def say(text):
        answer = await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=text)])
        return answer if version == 1 else await client.endings.get()

    print("stop:", (await say("Edit")).stop_reason)
    waiting = asyncio.create_task(say("Wait"))
    await client.asked.wait()
    await (agent.cancel if version == 1 else agent.cancel_session)(session_id=session)
    assert (await waiting).stop_reason == "cancelled"
    await client.withdrawn.wait()
    print("withdrawn")
    try:
        print("error:", (await say("Fail")).error.message)
    except acp.RequestError as error:
        print("error:", error)

    client.replaying = True
    other = await connect(client)
    if version == 1:
        await other.load_session(cwd=cwd, session_id=session, mcp_servers=[])
    else:
        await other.resume_session(session, cwd, replay_from=schema.ReplayFromStartVariant(type="start"))
    sys.stdout.flush()
    os._exit(0)


asyncio.run(main())
