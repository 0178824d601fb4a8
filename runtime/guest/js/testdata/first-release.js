var __defProp = Object.defineProperty;
var __export = (target, all) => {
  for (var name in all)
    __defProp(target, name, { get: all[name], enumerable: true });
};

// package:src/hook.ts
var hook_exports = {};
__export(hook_exports, {
  default: () => hook_default
});

// kody:runtime
var { packageStorage, kody } = __hookwell;
var packageContext = __hookwell.packageContext("old");

// package:src/hook.ts
async function hook_default({ request }) {
  const answer = await fetch(request.query.chat);
  const bytes = answer.body ? (await answer.body.getReader().read()).value : await answer.bytes();
  await packageStorage().set("bytes", [...bytes]);
  const key = await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const mac = await crypto.subtle.sign("HMAC", key, bytes);
  return [packageContext.kodyId, typeof kody.webhookList, await packageStorage().get("bytes"), mac.byteLength];
}

// hookwell:entry
__hookwell.register(hook_exports, "src/hook.ts");
//# sourceMappingURL=data:application/json;base64,ewogICJ2ZXJzaW9uIjogMywKICAic291cmNlcyI6IFsicGFja2FnZTpzcmMvaG9vay50cyIsICJrb2R5OnJ1bnRpbWUiLCAiaG9va3dlbGw6ZW50cnkiXSwKICAibWFwcGluZ3MiOiAiOzs7Ozs7O0FBQUE7QUFBQTtBQUFBO0FBQUE7OztBQ0FPLElBQU0sRUFBRSxnQkFBZ0IsS0FBSyxJQUFJO0FBQ2pDLElBQU0saUJBQWlCLFdBQVcsZUFBZSxLQUFLOzs7QURDN0QsZUFBTyxhQUF3QixFQUFFLFFBQVEsR0FBUTtBQUMvQyxRQUFNLFNBQVMsTUFBTSxNQUFNLFFBQVEsTUFBTSxJQUFJO0FBRTdDLFFBQU0sUUFBUSxPQUFPLFFBQVEsTUFBTSxPQUFPLEtBQUssVUFBVSxFQUFFLEtBQUssR0FBRyxRQUFTLE1BQU0sT0FBTyxNQUFNO0FBQy9GLFFBQU0sZUFBZSxFQUFFLElBQUksU0FBUyxDQUFDLEdBQUcsS0FBSyxDQUFDO0FBQzlDLFFBQU0sTUFBTSxNQUFNLE9BQU8sT0FBTyxVQUFVLE9BQU8sT0FBTyxFQUFFLE1BQU0sUUFBUSxNQUFNLFVBQVUsR0FBRyxPQUFPLENBQUMsTUFBTSxDQUFDO0FBQzFHLFFBQU0sTUFBTSxNQUFNLE9BQU8sT0FBTyxLQUFLLFFBQVEsS0FBSyxLQUFLO0FBQ3ZELFNBQU8sQ0FBQyxlQUFlLFFBQVEsT0FBTyxLQUFLLGFBQWEsTUFBTSxlQUFlLEVBQUUsSUFBSSxPQUFPLEdBQUcsSUFBSSxVQUFVO0FBQzdHOzs7QUVWdUMsV0FBVyxTQUFTLGNBQUssYUFBYTsiLAogICJuYW1lcyI6IFtdCn0K
