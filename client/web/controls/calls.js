// Calls to the server, and the shapes of its answers.

/**
 * @typedef {{message: string, hint: string | null}} Fault
 * @typedef {{name: string, id: string | null, image: string | null, state: string | null}} Container
 * @typedef {{url: string | null, is_listing: boolean, containers: Container[], error: Fault | null}} Host
 * @typedef {object} Entry
 * @property {number} id
 * @property {string} name
 * @property {string | null} path
 * @property {"starting" | "recording" | "stopping" | "ready" | "failed"} state
 * @property {number} bytes
 * @property {number | null} duration_s What was asked of a recording, where 0 is until it is stopped.
 * @property {Fault | null} error
 * @property {boolean} has_times False for another tool's file.
 * @typedef {object} Past What the flight recorder has of one name.
 * @property {string} name
 * @property {string | null} image
 * @property {string | null} state
 * @property {{peak: number | null}} cpu
 * @property {string[]} triggers
 * @property {{start_time: string, step_s: number, cpus: (number | null)[], throttled: (number | null)[]}} history
 * @typedef {object} Catalog
 * @property {Entry[]} profiles
 * @property {string} folder
 * @property {{name: string, extension: string, needs_times: boolean}[]} formats
 * @property {number} max_upload_bytes
 */

export class Refusal extends Error {
  /** @param {Fault} fault */
  constructor(fault) {
    super(fault.message);
    this.hint = fault.hint;
  }
}

// The server tells the token only on the first visit. Storage, unlike a cookie, is this port's own.
const told = document.querySelector('meta[name="token"]')?.getAttribute("content");
if (told) localStorage.setItem("token", told);
const token = localStorage.getItem("token");

/**
 * @param {"GET" | "POST"} method
 * @param {string} name
 * @param {Record<string, string | number>} [parameters]
 * @param {BodyInit} [body]
 */
export async function request(method, name, parameters = {}, body = undefined) {
  const query = new URLSearchParams(Object.entries(parameters).map(([key, value]) => [key, `${value}`]));
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${name}?${query}`, { method, headers, body }).catch(() => {
    throw new Refusal({
      message: "pcctl web does not answer",
      hint: "if it has ended, start it again and open the URL that it prints",
    });
  });
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
}

/** @param {Parameters<typeof request>} parts */
export async function call(...parts) {
  return (await request(...parts)).json();
}

/** @param {Entry} entry */
export function isRunning(entry) {
  return entry.state !== "ready" && entry.state !== "failed";
}

/** @param {number} ms */
export function pause(ms) {
  return new Promise((resume) => setTimeout(resume, ms));
}
