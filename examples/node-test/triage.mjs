// Names the team for a support ticket. When the model cannot be asked, a person decides.
export async function triage(baseUrl, ticket) {
  const response = await fetch(`${baseUrl}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${process.env.OPENAI_API_KEY || "dummy"}` },
    body: JSON.stringify({
      model: "gpt-4o-mini",
      messages: [{ role: "user", content: `Answer with one word, billing or shipping: ${ticket}` }],
    }),
  });
  if (!response.ok) return "person";
  const { choices } = await response.json();
  return choices[0].message.content.toLowerCase().match(/billing|shipping/)?.[0] ?? "person";
}
