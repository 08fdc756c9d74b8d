// Loaded for its effect: `node --require wiretape/node --test`.
export {};
