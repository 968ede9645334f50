// The main job through the TypeScript SDK. Usage: node typescript_client.mjs VIDEO (URL | COMMAND...)
import assert from "node:assert";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [video, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "check", version: "1" });
await client.connect(command.startsWith("http")
  ? new StreamableHTTPClientTransport(new URL(command))
  : new StdioClientTransport({ command, args, env: process.env }));

async function call(name, given) {
  for (;;) {
    const result = await client.callTool({ name, arguments: given });
    assert(!result.isError, result.content[0].text);
    const data = JSON.parse(result.content[0].text);
    const state = data.state ?? data.videos?.[0].state;
    if (!["queued", "working"].includes(state)) return { ...data, images: result.content.slice(1) };
  }
}

assert((await client.listTools()).tools.some((tool) => tool.name === "select_key_clips"));
await call("index_video", { path: video });
const best = (await call("select_key_clips", { video, query: "a cat" })).clips.find((c) => c.rank === 1);
assert(best.peak_seconds >= 24 && best.peak_seconds < 32);
assert.equal((await call("get_clip_frames", { video, start: best.peak_seconds })).images[0].mimeType, "image/jpeg");
const question = "What colour is the astronaut's suit?";
assert.equal((await call("answer_question", { video, question, options: ["Blue", "Orange"] })).choice, 1);
await client.close();
