// The token stays in this tab and travels in a header, so no other site's request can carry it.

const TOKEN = "guardrail.token";

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const signIn = (token) => sessionStorage.setItem(TOKEN, token);
export const signOut = () => sessionStorage.removeItem(TOKEN);

const refusal = (cause, message) => Object.assign(new Error(message), { cause });

export async function ask(route, body) {
  const headers = { "Content-Type": "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN)}`;
  const options = { headers, method: body ? "POST" : "GET", body: JSON.stringify(body) };
  let response, answer;
  try {
    response = await fetch(`api/${route}`, { ...options, signal: AbortSignal.timeout(120_000) });
    answer = await response.json();
  } catch {
    throw refusal("no_answer", "the server does not answer");
  }
  if (response.ok) return answer;
  throw refusal(answer.error?.cause, answer.error?.message ?? `status ${response.status}`);
}
