// Mends what Gradio's own markup tells a screen reader.
new MutationObserver(() => {
  // Its button for adding a file is named by a key of its translations, and holds the real button.
  for (const outer of document.querySelectorAll('button[aria-label="common.upload"]')) {
    Object.assign(outer, { role: "group", tabIndex: -1, ariaLabel: "Add a file", title: "Add a file", ariaHasPopup: null });
  }
}).observe(document.body, { subtree: true, childList: true });
