// Counts the time down. The server enforces the limit, so the page works without this.
const clock = document.getElementById("clock");
const deadline = Date.now() + 1000 * Number(clock.dataset.seconds);
const ticking = setInterval(() => {
  const left = Math.max(0, Math.ceil((deadline - Date.now()) / 1000));
  clock.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  if (left > 0) return;
  clearInterval(ticking);
  // An answer chosen but not yet sent still counts.
  const form = document.querySelector("form");
  if (form.checkValidity()) form.submit();
  else location.replace(location.href);
}, 250);
