// The trainer's API, and the token for it. There is no cookie for another site to ride on.
import { sentence } from "./format.js";

const PATIENCE_MS = 10000;

export class Refusal extends Error {
  constructor(status, { error, remedy }) {
    super(sentence(`${error}; ${remedy}`));
    this.status = status;
  }
}

export const session = {
  credentials: JSON.parse(sessionStorage.picket ?? localStorage.picket ?? "null"),
  mayChange: false,
  now: 0, // the trainer's time at its last answer

  begin(credentials, remember) {
    this.credentials = credentials;
    (remember ? localStorage : sessionStorage).picket = JSON.stringify(credentials);
  },

  end() {
    this.credentials = null;
    sessionStorage.removeItem("picket");
    localStorage.removeItem("picket");
  },
};

// A query of the parameters that have a value.
export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function call(path, body, { token, user } = session.credentials) {
  const reply = await fetch(`api/v1/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { Authorization: `Bearer ${token}`, "X-Picket-User": encodeURIComponent(user) },
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => null);
  if (reply?.ok) return reply;
  const refusal = await reply?.json().catch(() => null);
  if (refusal?.error) throw new Refusal(reply.status, refusal);
  throw new Refusal(0, {
    error: "the trainer does not answer",
    remedy: "check that picket serve runs",
  });
}

export const get = async (path, parameters = {}) => (await call(path + query(parameters))).json();
export const post = (path, body = {}) => call(path, body);
