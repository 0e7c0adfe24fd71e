declare module "virtual:api-reference" {
  const reference: import("./api.ts").ApiReference;
  export default reference;
}
