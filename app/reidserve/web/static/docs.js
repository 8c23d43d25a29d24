// Starts Swagger UI. The schema lies beside the page, also under a proxy's sub-path.

SwaggerUIBundle({
  url: new URL("openapi.json", location.href).href,
  dom_id: "#swagger-ui",
  deepLinking: true,
});
