/** A limit that the handshake states before any session code is loaded. @module */

/** The most input that a command takes at once. */
export const MAX_INPUT_BYTES = 65_536;
