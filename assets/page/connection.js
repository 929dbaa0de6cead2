// Gradio says nothing when the studio has stopped, or has restarted and wants its password again.
const plainFetch = window.fetch;

window.fetch = async (resource, ...options) => {
  const answer = plainFetch(resource, ...options);
  if (String(resource?.url ?? resource).includes("/queue/join")) {
    const status = await answer.then(({ status }) => status, () => 0);
    document.querySelector("#connection")?.remove();
    const textContent = {
      0: "The studio cannot be reached.",
      401: "The studio was restarted. Reload this page, and sign in again.",
    }[status];
    if (textContent) {
      document.body.append(Object.assign(document.createElement("p"), { id: "connection", role: "alert", textContent }));
    }
  }
  return answer;
};
