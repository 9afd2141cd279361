import type { JSX } from "preact";

/** The server puts this form in the page of a browser that is signed in. It is read before the page is replaced. */
const isSignedIn = document.querySelector("form.sign-out") !== null;

export function SignOut(): JSX.Element | null {
  if (!isSignedIn) return null;
  return (
    <form method="post" action="sign-out">
      <button class="plain">Sign out</button>
    </form>
  );
}
