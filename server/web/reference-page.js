// The API reference, drawn from /openapi.json.
import { get } from "./api.js";
import { h } from "./dom.js";
import { watchConnection } from "./events.js";
import { stack } from "./widgets.js";

/** @typedef {Record<string, any>} Schema */

/** With `quoted` names as code. */
function prose(text = "") {
  return text.split("`").map((piece, i) => (i % 2 ? h("code", {}, piece) : piece));
}

/** @param {Schema} schema @returns {string} */
function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").pop();
  if (schema.enum) return schema.enum.filter(Boolean).join(" | ");
  const choices = schema.anyOf ?? schema.oneOf;
  const names = choices ? choices.map(typeOf) : [schema.type ?? "any"].flat();
  return names.filter((/** @type {string} */ name) => name !== "null")
    .map((/** @type {string} */ name) =>
      (name === "array" && schema.items ? `[${typeOf(schema.items)}]` : name)).join(" | ");
}

/** @param {string} name @param {Schema} schema @param {string} [help] */
function fieldRow(name, schema, help = schema.description) {
  return h("tr", {}, h("td", {}, h("code", {}, name)), h("td", { class: "soft" }, typeOf(schema)),
    h("td", {}, ...prose(help)));
}

/**
 * Nested fields get dotted names.
 * @param {Schema} schema @returns {HTMLElement[]}
 */
function fieldRows(schema, prefix = "") {
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    const path = prefix ? `${prefix}.${name}` : name;
    return [fieldRow(path, field), ...fieldRows(field, path)];
  });
  return [...own, ...(schema.items ? fieldRows(schema.items, `${prefix}[]`) : []),
    ...(schema.anyOf ?? []).flatMap((/** @type {Schema} */ choice) => fieldRows(choice, prefix))];
}

/** @param {string} what @param {HTMLElement[]} rows */
function tableOf(what, rows) {
  const head = h("tr", {}, ...[what, "Type", "Meaning"].map((name) => h("th", {}, name)));
  return rows.length > 0 && h("div", { class: "scroll" }, h("table", {}, head, ...rows));
}

/** @param {Schema} api @param {string} path @param {string} method @param {Schema} operation */
function routeEntry(api, path, method, operation) {
  /** @param {Schema} message */
  const bodyOf = ({ content = {} }) => {
    const [mediaType, { schema }] = Object.entries(content)[0] ?? ["none", {}];
    return mediaType.endsWith("json") ? schema : { type: mediaType };
  };
  const inputs = operation.parameters.map((/** @type {Schema} */ p) =>
    fieldRow(p.name, p.schema, p.description ?? `In the ${p.in}.`));
  const body = operation.requestBody;
  if (body) inputs.unshift(fieldRow("(body)", bodyOf(body), body.description));
  const replies = Object.entries(operation.responses).map(([status, given]) => {
    const reply = given.$ref ? api.components.responses[typeOf(given)] : given;
    return fieldRow(status, bodyOf(reply), reply.description);
  });
  return h("details", {},
    h("summary", {}, h("span", { class: `tag method ${method}` }, method.toUpperCase()),
      h("code", {}, path), h("span", { class: "soft" }, operation.summary)),
    tableOf("Parameter", inputs), tableOf("Status", replies));
}

/** @type {Page} */
export async function show(main, _address, signal) {
  document.title = "API · anneald";
  watchConnection(signal);
  const api = await get("openapi.json", signal);
  const routes = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => routeEntry(api, path, method, operation)));
  const schemas = Object.entries(api.components.schemas).map(([name, schema]) =>
    h("details", {}, h("summary", {}, h("code", {}, name)),
      tableOf("Field", schema.properties ? fieldRows(schema) : [fieldRow(name, schema)])));
  main.append(
    h("div", { class: "heading" }, h("h1", {}, "API reference"),
      h("span", { class: "soft" }, `anneald ${api.info.version} · OpenAPI ${api.openapi}`)),
    stack(h("h2", {}, "Routes"), h("div", { class: "card reference" }, ...routes),
      h("h2", {}, "Requests, results and other documents"),
      h("div", { class: "card reference" }, ...schemas)));
}
