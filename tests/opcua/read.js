// usage: node read.js ENDPOINT encrypted|none USER PASSWORD FOLDER
// Prints what node-opcua reads from the server, and the status of a write, as JSON on the last line.
const ua = require("node-opcua");

async function main([endpoint, security, userName, password, rootFolder]) {
  const encrypted = security === "encrypted";
  const client = ua.OPCUAClient.create({
    securityMode: encrypted ? ua.MessageSecurityMode.SignAndEncrypt : ua.MessageSecurityMode.None,
    securityPolicy: encrypted ? ua.SecurityPolicy.Basic256Sha256 : ua.SecurityPolicy.None,
    clientCertificateManager: new ua.OPCUACertificateManager({ rootFolder, automaticallyAcceptUnknownCertificate: true }),
    connectionStrategy: { maxRetry: 0 },
    endpointMustExist: false,
  });
  await client.connect(endpoint);
  const session = await client.createSession(userName ? { type: ua.UserTokenType.UserName, userName, password } : undefined);
  const found = {};
  for (const name of ["CurrentState", "Heartbeat", "Passed", "Result.ResultContent"]) {
    found[name] = (await session.read({ nodeId: `ns=2;s=${name}` })).value.value;
  }
  const value = { value: { dataType: ua.DataType.UInt32, value: 0 } };
  found.write = (await session.write({ nodeId: "ns=2;s=Passed", attributeId: ua.AttributeIds.Value, value })).name;
  return found;
}

main(process.argv.slice(2))
  .catch((error) => ({ error: error.message }))
  .then((found) => {
    console.log(`\n${JSON.stringify(found)}`);
    process.exit(0);
  });
