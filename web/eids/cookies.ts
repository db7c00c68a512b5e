// Every value of the name: a host-only cookie and a domain-wide one can share it.
export function readCookies(name: string): string[] {
  return document.cookie
    .split("; ")
    .filter((pair) => pair.startsWith(name + "="))
    .map((pair) => pair.slice(name.length + 1));
}

// Domain-wide. An empty value removes the cookie. The server fills in the domain.
export function writeCookie(name: string, value: string, days: number): void {
  const seconds = value ? days * 86400 : 0;
  document.cookie = `${name}=${value}; Domain=%PUBLISHER_DOMAIN%; Path=/; Secure; SameSite=Lax; Max-Age=${seconds}`;
}

export function removeHostOnlyCookie(name: string): void {
  document.cookie = `${name}=; Path=/; Secure; Max-Age=0`;
}
