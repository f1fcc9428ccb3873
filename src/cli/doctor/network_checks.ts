/** Checks the proxy and the extra certificates. @module */
import { X509Certificate } from "node:crypto";
import { messageOf } from "../../base/failure.ts";
import { fail, type Finding, ok } from "./finding.ts";

const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "DENO_CERT"];

export function checkNetwork(): Finding[] {
  const isSet = (name: string): boolean => Boolean(Deno.env.get(name));
  const proxies = PROXY_VARIABLES.filter(isSet).map(checkProxy);
  const certificates = CERTIFICATE_VARIABLES.filter(isSet).map(checkCertificates);

  return [
    ...proxies.length > 0 ? proxies : [ok("proxy", "None is set")],
    ...certificates.length > 0 ? certificates : [ok("certificates", "The system's and Mozilla's")],
  ];
}

function checkProxy(name: string): Finding {
  const url = URL.parse(Deno.env.get(name) ?? "");
  // The value may hold a password.
  return url?.host
    ? ok("proxy", `${name} is ${url.protocol}//${url.host}`)
    : fail("proxy", `${name} is not a URL`, "Write it as http://host:port");
}

function checkCertificates(name: string): Finding {
  const path = Deno.env.get(name) ?? "";
  try {
    new X509Certificate(Deno.readTextFileSync(path));
    return ok("certificates", `${name} is ${path}`);
  } catch (error) {
    return fail("certificates", `${name} is ${path}: ${messageOf(error)}`, "Point it at a file of PEM certificates");
  }
}
