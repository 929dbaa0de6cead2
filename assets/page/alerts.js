// Messages about the page as a whole, which float over its foot.
const ALERT_MS = 15_000;
const randomName = () => crypto.getRandomValues(new Uint32Array(8)).join("-");
const alerts = document.body.appendChild(Object.assign(document.createElement("div"), { id: "alerts", role: "alert" }));

function tell(textContent) {
  if ([...alerts.children].some((shown) => shown.textContent === textContent)) return;
  const line = alerts.appendChild(Object.assign(document.createElement("p"), { textContent }));
  setTimeout(() => line.remove(), ALERT_MS);
}

function showConnection(textContent) {
  const shown = document.querySelector("#connection");
  if (!textContent) shown?.remove();
  else if (!shown) alerts.append(Object.assign(document.createElement("p"), { id: "connection", textContent }));
}
